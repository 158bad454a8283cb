apiVersion: v1
kind: Namespace
metadata:
  name: cardclash
  labels: { pod-security.kubernetes.io/enforce: restricted }
