apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "differentia.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "differentia.selector" . | nindent 6 }}
