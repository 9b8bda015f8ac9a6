"""Runs nginx, the private Redis and the control plane as one foreground process."""
