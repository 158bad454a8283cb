# kubectl apply --kustomize deploy. It needs the Secret `cardclash`: see docs/operators/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cardclash

images:
  - name: cardclash
    newName: registry.example/cardclash
    newTag: 0.2.0

resources:
  - kubernetes/namespace.yaml
  - kubernetes/network-policies.yaml
  - kubernetes/nats.yaml
  - kubernetes/migrate.yaml
  - kubernetes/gateway.yaml
  - kubernetes/matchmaker.yaml
  - kubernetes/match.yaml
  - kubernetes/wallet.yaml

patches:
  - path: kubernetes/every-service.yaml
    target: { kind: Deployment }

configMapGenerator:
  # So that a rollout fits PostgreSQL's default of 100 connections. settings.env can override it.
  - name: defaults
    literals: [CARDCLASH_DATABASE_CONNECTIONS=2]
  - name: settings
    envs: [settings.env]
    literals: [CARDCLASH_NATS_STREAM_REPLICAS=3]
  - name: nats
    files: [nats/nats.conf, nats/users.conf]
