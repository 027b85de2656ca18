{{/* Not empty if the chart runs a Temporal server of its own. These templates take the root. */}}
{{- define "neap.runsTemporal" -}}
{{- /* After `helm upgrade --reuse-values`, the values may have no `server`. */}}
{{- if and (.Values.temporal.server).enabled (not .Values.observe) }}true{{ end }}
{{- end }}

{{/* The `temporal` values, as YAML, with the way to the chart's own server filled in. */}}
{{- define "neap.temporal" -}}
{{- $temporal := deepCopy .Values.temporal }}
{{- if include "neap.runsTemporal" . }}
  {{- $tls := $temporal.tls }}
  {{- $elsewhere := ne $temporal.address "temporal-frontend.temporal.svc:7233" }}
  {{- if or $elsewhere $temporal.apiKeySecret $tls.serverName $tls.caSecret $tls.clientSecret (not $temporal.createNamespace) }}
    {{- fail "with temporal.server.enabled, leave out temporal.address, apiKeySecret, tls and createNamespace: they are for another server" }}
  {{- end }}
  {{- $name := printf "%s-temporal" .Release.Name }}
  {{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
  {{- $secret := $temporal.server.certificateSecret | default $name }}
  {{- $_ := set $temporal "address" (print $host ":7233") }}
  {{- $_ = set $temporal "tls" (dict "enabled" true "serverName" $host "caSecret" $secret "clientSecret" $secret) }}
  {{- $_ = set $temporal "ui" ($temporal.ui | default "http://localhost:8233") }}
{{- end }}
{{- toYaml $temporal }}
{{- end }}

{{/* The data of the Secret that the chart makes for that server, if it makes one. An upgrade keeps it. */}}
{{- define "neap.temporalCertificate" -}}
{{- if and (include "neap.runsTemporal" .) (not (.Values.temporal.server).certificateSecret) }}
  {{- /* Kept in the release's values while it is rendered, so that every template gets the same one. */}}
  {{- if not .Values.madeCertificate }}
    {{- $tls := (include "neap.temporal" . | fromYaml).tls }}
    {{- $_ := set .Values "madeCertificate" (include "neap.certificate" (list . $tls.caSecret $tls.serverName)) }}
  {{- end }}
  {{- .Values.madeCertificate }}
{{- end }}
{{- end }}

{{/* The pods read that certificate at start, so this annotation restarts them all when it is made anew. */}}
{{- define "neap.temporalChecksum" -}}
{{- with include "neap.temporalCertificate" . -}}
checksum/temporal: {{ sha256sum . | quote }}
{{- end }}
{{- end }}
