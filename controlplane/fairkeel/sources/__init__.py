"""Places that a configuration comes from."""
