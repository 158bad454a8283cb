apiVersion: apps/v1
kind: Deployment
metadata:
  name: matchmaker
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: matchmaker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: matchmaker }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: service
          args: [serve, matchmaker]
          env:
            - name: CARDCLASH_DATABASE_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: MATCHMAKER_DATABASE_URL } }
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_MATCHMAKER_PASSWORD } }
            - name: CARDCLASH_NATS_URL
              value: nats://matchmaker:$(NATS_PASSWORD)@nats:4222
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matchmaker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: matchmaker }
