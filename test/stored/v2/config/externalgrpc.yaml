cluster: shop
cloud: externalgrpc
externalgrpc: { cloudConfig: /etc/neap/cloud/cloud-config, allowPlainText: true, refreshInterval: 30s }
expander: { address: 'expander.example.com:7000', plainText: true }
profiles: [{ name: general }]
