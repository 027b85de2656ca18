{{- if include "neap.runsTemporal" . }}
{{- $this := dict "root" . "role" "temporal" }}
{{- $name := include "neap.name" $this }}
{{- $temporal := include "neap.temporal" . | fromYaml }}
{{- $server := $temporal.server }}
apiVersion: v1
kind: Service
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "neap.selector" $this | nindent 4 }}
  ports: [{ name: grpc, port: 7233, targetPort: grpc, appProtocol: tls }]
---
# The release owns the claim, so it goes with the server. A database that had been left behind
# would resume its old drains if the server were ever turned on again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $server.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ $server.storage }} }
---
# A StatefulSet never runs a second pod on the database while the first is stopping.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Otherwise a pod that never became Ready would not be replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "neap.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "neap.labels" $this | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (include "neap.temporalChecksum" . | fromYaml) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "neap.podSettings" $this | nindent 6 }}
      containers:
        # This server knows no TLS and admits everyone, so it and its UI listen only inside the pod.
        - name: temporal
          image: {{ quote $server.image }}
          command: [temporal, server, start-dev]
          args:
            - --ip=127.0.0.1
            - --port=7234
            - --ui-port=8233
            - --db-filename=/var/lib/temporal/temporal.db
            - --sqlite-pragma=journal_mode=WAL
            - --dynamic-config-value=frontend.enableServerVersionCheck=false
            - --disable-config-file
          env: [{ name: TEMPORAL_VERSION_CHECK_DISABLED, value: '1' }]
          startupProbe:
            exec: &health
              command: [temporal, operator, cluster, health, --address=127.0.0.1:7234, --disable-config-file]
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 100
          livenessProbe: { exec: *health, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 4 }
          resources:
            {{- toYaml $server.resources | nindent 12 }}
          {{- include "neap.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: database, mountPath: /var/lib/temporal }
            - { name: tmp, mountPath: /tmp }
        - name: proxy
          image: {{ include "neap.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [neap]
          args:
            - temporal-proxy
            - --temporal-address=127.0.0.1:7234
            - --tls-listen=:7233
            - --tls-cert=/etc/neap/temporal/tls.crt
            - --tls-key=/etc/neap/temporal/tls.key
            - --tls-client-ca=/etc/neap/temporal/ca.crt
          ports: [{ name: grpc, containerPort: 7233 }]
          readinessProbe: { tcpSocket: { port: grpc }, periodSeconds: 5 }
          resources:
            requests: { cpu: 20m, memory: 48Mi }
            limits: { memory: 256Mi }
          {{- include "neap.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: certificate, mountPath: /etc/neap/temporal, readOnly: true }
      volumes:
        - { name: database, persistentVolumeClaim: { claimName: {{ $name }} } }
        - { name: tmp, emptyDir: {} }
        - { name: certificate, secret: { secretName: {{ quote $temporal.tls.caSecret }} } }

{{- with include "neap.temporalCertificate" . }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- nindent 2 . }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "neap.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "neap.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 7233 }]
      from:
        {{- range list "dispatcher" "worker" }}
        - podSelector:
            matchLabels:
              {{- include "neap.selector" (dict "root" $ "role" .) | nindent 14 }}
        {{- end }}
{{- end }}
{{- end }}
