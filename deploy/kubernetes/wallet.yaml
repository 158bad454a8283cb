apiVersion: apps/v1
kind: Deployment
metadata:
  name: wallet
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: wallet }
  template:
    metadata:
      labels: { app.kubernetes.io/name: wallet }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: service
          args: [serve, wallet]
          env:
            - name: CARDCLASH_DATABASE_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: WALLET_DATABASE_URL } }
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_WALLET_PASSWORD } }
            - name: CARDCLASH_NATS_URL
              value: nats://wallet:$(NATS_PASSWORD)@nats:4222
            - name: CARDCLASH_WALLET_SEAL_KEYS
              valueFrom: { secretKeyRef: { name: cardclash, key: WALLET_SEAL_KEYS, optional: true } }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wallet
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: wallet }
