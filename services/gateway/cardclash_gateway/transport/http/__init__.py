"""The web port: Connect, gRPC-Web, the WebSocket and the web client."""
