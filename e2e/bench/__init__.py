"""Benchmarks beside nginx and HAProxy; see docs/benchmarks.md."""
