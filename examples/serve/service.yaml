repositories:
  - name: example/shop
    clusters:
      - name: production
clusters:
  production:
    context: in-cluster
