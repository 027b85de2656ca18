name: nplm0iv2fflt
locations:
  - us-central1-a
status: RUNNING
config:
  machineType: n2-standard-4
  spot: true
  resourceLabels:
    team: shop
    cost: web
    neap-cluster: shop
    neap-location: us-central1
    neap-pool: nplm0iv2fflt
    neap-profile: general
    neap-zone: us-central1-a
    neap-price-micros: '92120'
    neap-minor: '34'
