# Plain HTTP inside the cluster. End HTTPS in front of it.
apiVersion: v1
kind: Service
metadata:
  name: cordon
  labels:
    app.kubernetes.io/name: cordon
spec:
  selector:
    app.kubernetes.io/name: cordon
  ports:
    - name: http
      port: 8787
      targetPort: http
