"""A cluster's objects as a configuration. Only `api`, `watch` and `fetcher` do I/O."""
