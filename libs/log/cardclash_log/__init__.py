"""Match logs: engine events to bytes and back, the hash chain, and verification."""
