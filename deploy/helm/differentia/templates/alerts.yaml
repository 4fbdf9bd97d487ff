{{- if .Values.alerts.enabled }}
{{- $name := include "differentia.name" . }}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace $name }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "differentia.metadata" . | nindent 2 }}
    {{- range $label, $value := .Values.alerts.labels }}
    {{ $label }}: {{ $value | quote }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "differentia.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "differentia.metadata" . | nindent 2 }}
    {{- range $label, $value := .Values.alerts.labels }}
    {{ $label }}: {{ $value | quote }}
    {{- end }}
spec:
  {{- .Files.Get "alert-rules.yaml" | replace "job=\"differentia\"" $ours | nindent 2 }}
{{- end }}
