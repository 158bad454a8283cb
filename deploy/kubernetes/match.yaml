apiVersion: apps/v1
kind: Deployment
metadata:
  name: match
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: match }
  template:
    metadata:
      labels: { app.kubernetes.io/name: match }
    spec:
      # A worker finishes its matches before it exits. docs/operators/deploy.md works out the longest.
      terminationGracePeriodSeconds: 480
      containers:
        - name: service
          args: [serve, match]
          env:
            - name: CARDCLASH_DATABASE_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: MATCH_DATABASE_URL } }
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_MATCH_PASSWORD } }
            - name: CARDCLASH_NATS_URL
              value: nats://match:$(NATS_PASSWORD)@nats:4222
            - name: CARDCLASH_MATCH_SEAL_KEYS
              valueFrom: { secretKeyRef: { name: cardclash, key: MATCH_SEAL_KEYS, optional: true } }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: match
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: match }
