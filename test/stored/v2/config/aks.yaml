cluster: shop
cloud: aks
azure:
  subscription: 00000000-0000-0000-0000-000000000000
  resourceGroup: shop
  callsPerMinute: 10
  capacityReservationGroups:
    - /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Compute/capacityReservationGroups/web
profiles: [{ name: general }]
