"""The `fairkeel` command."""
