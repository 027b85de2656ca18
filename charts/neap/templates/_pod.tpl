{{/* What all long-running pods have in common. It takes a dict of `root` and `role`. */}}
{{- define "neap.podSettings" -}}
enableServiceLinks: false
{{- if or (ne .role "observer") .root.Values.priorityClassName }}
priorityClassName: {{ .root.Values.priorityClassName | default .root.Release.Name | quote }}
{{- end }}
terminationGracePeriodSeconds: 60
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") .root.Values.nodeSelector | toYaml | nindent 2 }}
{{- with .root.Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{ key: neap.sh/profile, operator: DoesNotExist }]
  podAntiAffinity:
    {{- /* Only preferred: a cluster may have a single node that Neap does not manage. */}}
    preferredDuringSchedulingIgnoredDuringExecution:
      {{- $this := . }}
      {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 50 }}
      - weight: {{ $weight }}
        podAffinityTerm:
          topologyKey: {{ $key }}
          labelSelector:
            matchLabels:
              {{- include "neap.selector" $this | nindent 14 }}
      {{- end }}
{{- end }}

{{- define "neap.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
