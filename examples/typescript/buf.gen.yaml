version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/cardclash_proto/v1
plugins:
  - local: protoc-gen-es
    out: gen
    opt: target=ts
