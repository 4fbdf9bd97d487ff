{{- define "differentia.name" -}}
{{- ternary .Release.Name (printf "%s-differentia" .Release.Name) (contains "differentia" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "differentia.labels" -}}
app.kubernetes.io/name: differentia
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "differentia.selector" -}}
{{ include "differentia.labels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{- define "differentia.metadata" -}}
name: {{ include "differentia.name" . }}
labels:
  {{- include "differentia.labels" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "differentia.pod" -}}
automountServiceAccountToken: false
# Service links would set DIFFERENTIA_PORT to a URL.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
affinity: {{ toJson .Values.affinity }}
{{- end -}}

{{- define "differentia.container" -}}
image: "{{ required "Set image.repository to where you pushed the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}
