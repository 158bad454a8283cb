"""What makes a process a service: its life cycle, probes and telemetry."""
