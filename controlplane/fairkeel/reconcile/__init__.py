"""Keeps the published snapshot equal to what the sources ask for."""
