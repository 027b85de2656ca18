{{- $_ := required "set config.cluster to the cluster's name in its cloud" .Values.config.cluster }}
{{- if ne (toString (.Values.config.namespace | default .Release.Namespace)) .Release.Namespace }}
{{- fail "config.namespace must be left out: Neap keeps its state in the namespace of the release" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "neap.metadata" (dict "root" . "role" "config") | nindent 2 }}
data:
  neap.yaml: |
    {{- set (deepCopy .Values.config) "namespace" .Release.Namespace | toYaml | nindent 4 }}
