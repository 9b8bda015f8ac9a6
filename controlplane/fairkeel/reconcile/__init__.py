"""Keeps the published snapshot and the grants in line with what the sources ask for."""
