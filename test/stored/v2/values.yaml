image: { repository: registry.example.com/neap }
config: { cluster: shop, cloud: externalgrpc }
temporal:
  server:
    enabled: true
    image: registry.example.com/temporal:stored
    storageClassName: stored-class
    storage: 25Gi
    certificateSecret: stored-certificate
    resources: { limits: { memory: 7Gi } }
cloudSecret: stored-provider
externalgrpc: { address: 'provider.example.com:9000', timeout: 9s, port: 9000 }
