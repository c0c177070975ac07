apiVersion: v1
kind: Namespace
metadata:
  name: lockstep
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lockstep
---
# To narrow this, bind roles in single namespaces, and list those under `namespaces` in service.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockstep
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: lockstep
    namespace: lockstep
