# Optional: see docs/operators/deploy.md. They need metrics-server, and more than PostgreSQL's default
# 100 connections. A process uses one core, which is also what these two request.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
  namespace: cardclash
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gateway }
  minReplicas: 3
  maxReplicas: 8
  metrics:
    # Early, because streams stay where they are and a new gateway gets only new ones.
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 50 } }
  behavior:
    scaleUp:
      policies: [{ type: Pods, value: 2, periodSeconds: 60 }]
    # Each one that goes makes its players reconnect.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: match
  namespace: cardclash
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: match }
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 60 } }
  behavior:
    scaleUp:
      policies: [{ type: Pods, value: 2, periodSeconds: 60 }]
    # Longer than the grace period, so that only one worker drains at a time.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{ type: Pods, value: 1, periodSeconds: 600 }]
