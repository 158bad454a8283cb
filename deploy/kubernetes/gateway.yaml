apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gateway }
    spec:
      terminationGracePeriodSeconds: 90
      containers:
        - name: service
          args: [serve, gateway]
          env:
            - name: CARDCLASH_DATABASE_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: GATEWAY_DATABASE_URL } }
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_GATEWAY_PASSWORD } }
            - name: CARDCLASH_NATS_URL
              value: nats://gateway:$(NATS_PASSWORD)@nats:4222
            - name: CARDCLASH_TOKEN_KEYS
              valueFrom: { secretKeyRef: { name: cardclash, key: TOKEN_KEYS } }
            - name: CARDCLASH_ADMIN_KEYS
              valueFrom: { secretKeyRef: { name: cardclash, key: ADMIN_KEYS } }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: web, containerPort: 8080 }
          # Lets the Service drop this pod before its clients are told to reconnect.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: { app.kubernetes.io/name: gateway }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c }
    - { name: web, port: 8080, targetPort: web, appProtocol: http }
