apiVersion: apps/v1
kind: Deployment
metadata:
  name: cordon
  labels:
    app.kubernetes.io/name: cordon
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: cordon
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cordon
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # 5 s for the endpoint to be withdrawn, 35 s of drain_timeout_ms, and time to hand over what is left.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: cordon
      containers:
        - name: cordon
          image: cordon
          args: [serve]
          env:
            - name: CORDON_CONFIG
              value: /etc/cordon/cordon.toml
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: cordon, key: database-url }
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: cordon, key: admin-token }
          ports:
            - name: http
              containerPort: 8787
          # A new pod compiles the guest before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          # It does not depend on the database, so an outage restarts no pod.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          # Throttling would stall the HTTP threads along with the guests, so the CPU limit is above what they can use.
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { cpu: "4", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /etc/cordon, readOnly: true }
            - { name: cache, mountPath: /var/cache/cordon }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap:
                  name: cordon
              - secret:
                  name: cordon
                  items:
                    - { key: key, path: secrets/key }
        - name: cache
          emptyDir: { sizeLimit: 512Mi }
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
