{{/* Templates that take a dict get `root` and `role`. */}}

{{- define "neap.name" -}}
{{ .root.Release.Name }}-{{ .role }}
{{- end }}

{{- define "neap.selector" -}}
app.kubernetes.io/name: neap
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "neap.labels" -}}
{{ include "neap.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* The name, namespace and labels of a role's object. */}}
{{- define "neap.metadata" -}}
name: {{ include "neap.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "neap.labels" . | nindent 2 }}
{{- end }}

{{/* The roles that run, each with its values, as YAML. */}}
{{- define "neap.roles" -}}
{{- if .Values.observe -}}
observer: {{ set (deepCopy .Values.dispatcher) "replicas" 1 | toJson }}
{{- else -}}
dispatcher: {{ toJson .Values.dispatcher }}
worker: {{ toJson .Values.worker }}
{{- if .Values.webhook.enabled }}
webhook: {{ toJson .Values.webhook }}
{{- end }}
{{- end }}
{{- end }}

{{- define "neap.cloud" -}}
{{ .Values.config.cloud | default "eks" }}
{{- end }}

{{- define "neap.image" -}}
{{- $repository := required "set image.repository to where you have pushed Neap's image" .Values.image.repository }}
{{- if not (regexMatch "^(localhost|[^/]*[.:][^/]*)/." $repository) }}
{{- fail "image.repository must begin with its registry, as registry.example.com/neap does" }}
{{- end -}}
{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "neap.webhookSecret" -}}
{{- with .Values.webhook.certificate }}
{{- if eq .source "secret" -}}
{{ required "set webhook.certificate.secretName" .secretName }}
{{- else -}}
{{ $.Release.Name }}-webhook
{{- end }}
{{- end }}
{{- end }}
