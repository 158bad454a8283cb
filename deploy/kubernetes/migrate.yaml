apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 6
  # A Job cannot be changed, so it has to be gone before the next version is applied.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app.kubernetes.io/name: migrate, app.kubernetes.io/component: job }
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: migrate
          image: cardclash
          args: [migrate]
          env:
            - name: CARDCLASH_GATEWAY_ADMIN_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: GATEWAY_ADMIN_URL } }
            - name: CARDCLASH_MATCHMAKER_ADMIN_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: MATCHMAKER_ADMIN_URL } }
            - name: CARDCLASH_MATCH_ADMIN_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: MATCH_ADMIN_URL } }
            - name: CARDCLASH_WALLET_ADMIN_URL
              valueFrom: { secretKeyRef: { name: cardclash, key: WALLET_ADMIN_URL } }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
