apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  serviceName: nats-nodes
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: nats }
  template:
    metadata:
      labels: { app.kubernetes.io/name: nats }
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: nats }
      containers:
        - name: nats
          image: nats:2.10-alpine
          args:
            - nats-server
            - --config=/etc/cardclash/nats.conf
            - --name=$(POD)
            # By these names the services leave a node that is cut off. A pod's address would change.
            - --client_advertise=$(POD).nats-nodes:4222
            - --cluster_name=cardclash
            - --cluster=nats://route:$(ROUTE)@0.0.0.0:6222
            - --routes=nats://route:$(ROUTE)@nats-0.nats-nodes:6222,nats://route:$(ROUTE)@nats-1.nats-nodes:6222,nats://route:$(ROUTE)@nats-2.nats-nodes:6222
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: ROUTE
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_ROUTE_PASSWORD } }
            - name: NATS_GATEWAY_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_GATEWAY_PASSWORD } }
            - name: NATS_MATCHMAKER_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_MATCHMAKER_PASSWORD } }
            - name: NATS_MATCH_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_MATCH_PASSWORD } }
            - name: NATS_WALLET_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_WALLET_PASSWORD } }
            - name: NATS_RESTORER_PASSWORD
              valueFrom: { secretKeyRef: { name: cardclash, key: NATS_RESTORER_PASSWORD } }
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          readinessProbe:
            httpGet: { path: "/healthz?js-server-only=true", port: monitor }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: monitor }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/cardclash, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - name: config
          configMap: { name: nats }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector: { app.kubernetes.io/name: nats }
  ports: [{ name: client, port: 4222 }]
---
apiVersion: v1
kind: Service
metadata:
  name: nats-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: nats }
  ports: [{ name: cluster, port: 6222 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: nats }
