apiVersion: v1
kind: ConfigMap
metadata: { name: neap-state }
data:
  paused: 'true'
  pausedSince: 2026-12-01T12:00:00.000Z
  fleetId: 0193a1f2-7c4e-7b1a-9d3e-5f6a7b8c9d0e
  backoffs: '[{"scope":{"instanceType":"m5.large","zone":"us-east-1a","capacityType":"on-demand"},"cause":"capacity","message":"refused","untilMs":1796126640000},{"scope":{"instanceType":"m5.large","capacityType":"on-demand"},"cause":"quota","message":"refused","untilMs":1796127060000},{"scope":{"profile":"general","zone":"us-east-1a"},"cause":"addresses","message":"refused","untilMs":1796126760000},{"scope":{"profile":"general","instanceType":"m5.large"},"cause":"configuration","message":"refused","untilMs":1796126820000},{"scope":{"profile":"general","instanceType":"m5.large","zone":"us-east-1a","capacityType":"on-demand"},"cause":"registration","message":"refused","untilMs":1796127420000},{"scope":{"instanceType":"m5.large","zone":"us-east-1a","capacityType":"on-demand"},"cause":"interruption","message":"refused","untilMs":1796126880000},{"scope":{"profile":"general"},"cause":"probe","message":"refused","untilMs":1796126520000}]'
  allocatable: '[{"key":"general/20d9ca2b/m5.large","resources":{"cpu":1850,"memory":6500000000,"pods":58},"untilMs":1796731200000}]'
  devices: '[{"profile":"general","instanceType":"m5.large","driver":"fpga.example.com","settings":"v1-041866abb9ab","seenMs":1796126400000,"devices":[{"driver":"fpga.example.com","attributes":{"fpga.example.com/model":"f1","fpga.example.com/cores":4,"fpga.example.com/ecc":true,"fpga.example.com/firmware":{"version":"1.2.3"}},"capacity":{"fpga.example.com/memory":"16Gi"},"count":1},{"driver":"fpga.example.com","attributes":{},"capacity":{},"unsupported":"it shares counters","count":1}]}]'
  fruitless: '[{"shape":"9e4193e29c","misses":2,"lastMissMs":1796126400000,"untilMs":1796127360000}]'
  joins: '[{"profile":"general","version":"0a8f28167310","sinceMs":0,"lastUsableMs":1796126396000},{"profile":"gpu","version":"49d36061a11b","sinceMs":0,"lastUsableMs":0,"failures":{"count":3,"lastMs":1796126400000,"message":"it never registered","orderedMs":1796125680000,"machines":["i-0a1b2c3d4e5f60004","i-0a1b2c3d4e5f60005","i-0a1b2c3d4e5f60006"],"trippedMs":1796126400000,"probes":0}}]'
  halts: '[{"profile":"general","version":"v1-041866abb9ab the settings of profile general have changed","node":"eks-sick"}]'
  evictions: '[{"workload":"shop/Deployment/api","firstMs":1796126340000,"lastMs":1796126400000,"count":2}]'
