global: { team: shop }
image: { repository: registry.example.com/neap, tag: stored, pullPolicy: Always, pullSecrets: [pull-secret] }
config: { cluster: shop, aws: { region: us-east-1 } }
observe: false
logLevel: debug
temporal:
  address: temporal.example.com:7234
  namespace: shop-workflows
  createNamespace: true
  retention: 14d
  ui: https://temporal-ui.example.com
  apiKeySecret: temporal-key
  tls: { enabled: true, serverName: tls.example.com, caSecret: temporal-ca, clientSecret: temporal-client }
identity: arn:aws:iam::111122223333:role/shared
dispatcher:
  replicas: 3
  identity: arn:aws:iam::111122223333:role/dispatcher
  serviceAccountAnnotations: { example.com/account: of-dispatcher }
  extraEnv: [{ name: OF_DISPATCHER, value: '1' }]
  resources: { requests: { cpu: 300m, memory: 600Mi }, limits: { memory: 3Gi } }
worker:
  replicas: 4
  identity: arn:aws:iam::111122223333:role/worker
  serviceAccountAnnotations: { example.com/account: of-worker }
  extraEnv: [{ name: OF_WORKER, value: '1' }]
  resources: { requests: { cpu: 400m, memory: 700Mi }, limits: { memory: 4Gi } }
webhook:
  enabled: true
  replicas: 5
  namePrefix: zz-
  certificate:
    source: secret
    issuerRef: { kind: ClusterIssuer, name: shop-issuer }
    secretName: webhook-tls
    caBundle: c2hvcCBhdXRob3JpdHk=
  extraEnv: [{ name: OF_WEBHOOK, value: '1' }]
  resources: { requests: { cpu: 60m, memory: 200Mi }, limits: { memory: 1Gi } }
nodeSelector: { example.com/pool: system }
tolerations: [{ key: example.com/system, operator: Exists }]
podLabels: { example.com/label: shop }
podAnnotations: { example.com/note: shop }
extraEnv: [{ name: OF_ALL, value: '1' }]
extraVolumes: [{ name: extra, configMap: { name: extra-files } }]
extraVolumeMounts: [{ name: extra, mountPath: /etc/extra }]
priorityClassName: shop-critical
networkPolicy:
  enabled: true
  metricsFrom: [{ podSelector: { matchLabels: { app: shop-prometheus } } }]
  extraEgress: [{ ports: [{ port: 3128 }] }]
monitoring: { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: shop-monitoring } }
