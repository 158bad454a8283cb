"""What every service needs: settings, database, bus, outbox, telemetry and life cycle."""
