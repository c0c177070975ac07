# Runs `lockstep serve` in the cluster that it manages. See docs/guides/serve.md.
namespace: lockstep
resources:
  - account.yaml
  - server.yaml
images:
  - name: lockstep
    newName: registry.example.com/lockstep
    newTag: 0.1.0
# A new configuration gets a new name, which restarts the pod.
configMapGenerator:
  - name: lockstep
    files: [service.yaml]
