cluster: shop
cloud: oke
oci:
  availabilityDomains: ['Uocm:PHX-AD-1']
  subnet: ocid1.subnet.oc1.phx.nodes
  securityGroups: [ocid1.networksecuritygroup.oc1.phx.b, ocid1.networksecuritygroup.oc1.phx.a]
  podSubnets: [ocid1.subnet.oc1.phx.podsb, ocid1.subnet.oc1.phx.podsa]
  podSecurityGroups: [ocid1.networksecuritygroup.oc1.phx.d, ocid1.networksecuritygroup.oc1.phx.c]
  images: { amd64: ocid1.image.oc1.phx.a, arm64: ocid1.image.oc1.phx.b, nvidia: ocid1.image.oc1.phx.c }
  diskGiB: 100
  kmsKey: ocid1.key.oc1.phx.nodes
  encryptInTransit: true
  sshPublicKey: ssh-ed25519 AAAA shop
  tags: { team: shop }
  definedTags: { finance: { centre: web } }
  clusterId: ocid1.cluster.oc1.phx.shop
  configFile: /var/run/neap/oci
  configProfile: SHOP
  endpoint: http://127.0.0.1:1
  pricesUrl: http://127.0.0.1:1/products/
profiles:
  - name: general
    requirements: [{ key: neap.sh/capacity-type, values: [spot, on-demand] }]
    oci: { diskGiB: 120 }
