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

{{/* The data of a TLS Secret: what it holds now, or else a new certificate and its authority. Takes (list root secret host). */}}
{{- define "neap.certificate" -}}
{{- $name := index . 1 }}
{{- $data := (lookup "v1" "Secret" (first .).Release.Namespace $name).data }}
{{- if not $data }}
  {{- $ca := genCA (print $name "-ca") 3650 }}
  {{- $own := genSignedCert $name nil (list (last .)) 3650 $ca }}
  {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end }}
{{- toYaml $data }}
{{- end }}
