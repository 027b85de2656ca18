cluster: shop
