"""The `cardclash` command."""
