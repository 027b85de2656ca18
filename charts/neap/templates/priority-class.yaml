{{- if not (or .Values.priorityClassName .Values.observe) }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "neap.labels" (dict "root" .) | nindent 4 }}
value: 1000000000
description: For Neap, without which no node is bought for any other pod.
{{- end }}
