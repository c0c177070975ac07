dashboard: true

stacks:
  - name: shop-staging
    path: overlays/staging
    cluster: staging

  - name: shop-production
    path: overlays/production
    cluster: production
    dependsOn: [shop-staging]
