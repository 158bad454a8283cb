"""The protocol of live play between the gateways and the match workers."""
