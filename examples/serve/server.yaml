apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep
spec:
  # The queue is in memory, and gives each comment one writer only within one process.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: lockstep
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "3000"
    spec:
      serviceAccountName: lockstep
      # A running apply waits for its last answers, and saves.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: lockstep
          image: lockstep
          args:
            - serve
            - --config=/config/service.yaml
            - --app-id=$(APP_ID)
            - --private-key-file=/secrets/private-key.pem
            - --webhook-secret-file=/secrets/webhook-secret
            - --state=/state
            - --host=0.0.0.0
          env:
            - name: APP_ID
              valueFrom:
                secretKeyRef: { name: github-app, key: app-id }
          ports:
            - { name: http, containerPort: 3000 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          # Planning a large stack keeps the process busy for seconds.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: secrets, mountPath: /secrets }
            - { name: state, mountPath: /state }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: lockstep }
        - name: secrets
          secret: { secretName: github-app }
        - name: state
          persistentVolumeClaim: { claimName: lockstep }
        # A render's files can hold Secrets, so they stay off the node's disk.
        - name: tmp
          emptyDir: { medium: Memory, sizeLimit: 512Mi }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: lockstep
spec:
  selector:
    app.kubernetes.io/name: lockstep
  ports:
    - { name: http, port: 80, targetPort: http }
