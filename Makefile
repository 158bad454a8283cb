.PHONY: proto

proto:
	.venv/bin/python scripts/generate_proto.py
