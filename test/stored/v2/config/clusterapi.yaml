cluster: shop
cloud: clusterapi
clusterapi:
  namespace: clusters
  clusterName: shop-workload
  selectors: [{ team: shop }]
  kubeconfig: /etc/neap/cloud/kubeconfig
  machinePoolKinds: [AzureMachinePool]
prices:
  estimate: { cpu: 0.03, memoryGiB: 0.005, gpu: 1.2 }
expander: { address: 'expander.example.com:7000', caFile: /etc/neap/cloud/expander.crt, timeout: 2s }
profiles: [{ name: general }]
