stacks:
  - name: shop
    path: shop
    cluster: production
    namespace: shop

policies:
  # Each of the first two finds the pod in a Pod, in a CronJob, or in anything that has spec.template.
  - name: unprivileged
    expression: |
      cel.bind(spec, object.?spec.?jobTemplate.?spec.or(object.?spec).orValue({}),
      cel.bind(pod, spec.?template.?spec.orValue(spec),
        (pod.?initContainers.orValue([]) + pod.?containers.orValue([])).all(c,
          !c.?securityContext.?privileged.orValue(false))))
    message: Ask the platform team before you run a privileged container

  - name: pinned-images
    expression: |
      cel.bind(spec, object.?spec.?jobTemplate.?spec.or(object.?spec).orValue({}),
      cel.bind(pod, spec.?template.?spec.orValue(spec),
        (pod.?initContainers.orValue([]) + pod.?containers.orValue([])).all(c,
          !has(c.image) || c.image.contains('@') || c.image.matches(':[^/]+$') && !c.image.endsWith(':latest'))))
    message: Give each image a digest, or a tag other than latest

  # A Namespace takes its claims along. The annotation must be applied before the delete is planned.
  - name: keep-claims
    clusters: [production]
    actions: [delete]
    expression: |
      !(oldObject.kind in ['PersistentVolumeClaim', 'Namespace']) ||
      'example.com/backed-up' in oldObject.metadata.?annotations.orValue({})
    message: Back the data up, and merge the annotation example.com/backed-up first
