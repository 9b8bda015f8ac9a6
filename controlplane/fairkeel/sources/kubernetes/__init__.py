"""A cluster's objects as a configuration. Only `api` and `watch` do I/O."""
