# Values for Temporal's own chart (1.6.0), not for Neap's.
# First: kubectl -n temporal create secret generic temporal-db --from-literal=password=…
server:
  replicaCount: 2
  affinity: &off-neaps-nodes
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{ key: neap.sh/profile, operator: DoesNotExist }]
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  frontend: &one-at-a-time
    podDisruptionBudget: { maxUnavailable: 1 }
  history: *one-at-a-time
  matching: *one-at-a-time
  worker: *one-at-a-time
  config:
    logLevel: info
    persistence:
      # It can never be changed afterwards.
      numHistoryShards: 128
      datastores:
        default:
          sql: &database
            pluginName: postgres12
            databaseName: temporal
            connectAddr: postgres.example.com:5432
            connectProtocol: tcp
            user: temporal
            existingSecret: temporal-db
            secretKey: password
            maxConns: 10
            # Without it Temporal connects in plain text, which Amazon RDS refuses from PostgreSQL 15 on.
            tls: { enabled: true }
        visibility:
          sql:
            <<: *database
            databaseName: temporal_visibility
admintools:
  affinity: *off-neaps-nodes
web:
  affinity: *off-neaps-nodes
