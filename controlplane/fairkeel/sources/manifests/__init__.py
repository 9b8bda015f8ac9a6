"""Manifests in files, and what would become of them in a cluster."""
