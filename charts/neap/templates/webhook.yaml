{{- if hasKey (include "neap.roles" . | fromYaml) "webhook" }}
{{- $this := dict "root" . "role" "webhook" }}
{{- $name := include "neap.name" $this }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $certificate := .Values.webhook.certificate }}
{{- $authority := "" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "neap.selector" $this | nindent 4 }}
  ports: [{ name: admission, port: 9443, targetPort: admission }]

{{- if eq $certificate.source "chart" }}
{{- /* An upgrade keeps the certificate, or the pods would serve the old one until their volume is refreshed. */}}
{{- $data := include "neap.certificate" (list . $name $host) | fromYaml }}
{{- $authority = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}

{{- else if eq $certificate.source "cert-manager" }}
{{- if not $certificate.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  secretName: {{ include "neap.webhookSecret" . }}
  commonName: {{ $name }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ $certificate.issuerRef | default (dict "name" $name) | toJson }}

{{- else }}
{{- $authority = required "set webhook.certificate.caBundle" $certificate.caBundle }}
{{- $authority = ternary (b64enc $authority) (nospace $authority) (contains "-----BEGIN" $authority) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ print .Values.webhook.namePrefix .Release.Name | quote }}
  labels:
    {{- include "neap.labels" $this | nindent 4 }}
  {{- if eq $certificate.source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: pods.neap.sh
    clientConfig:
      service: { namespace: {{ quote .Release.Namespace }}, name: {{ $name }}, path: /mutate, port: 9443 }
      {{- with $authority }}
      caBundle: {{ quote . }}
      {{- end }}
    rules: [{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ list "kube-system" "kube-node-lease" "kube-public" .Release.Namespace | uniq | toJson }}
    admissionReviewVersions: [v1]
    sideEffects: None
    {{- /* Pods are admitted while it is down, and sidecars that are added later count. */}}
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
{{- end }}
