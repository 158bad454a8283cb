version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/cardclash_proto/v1
      - ../../proto/cardclash_proto/log
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: src/gen
    opt: target=ts
