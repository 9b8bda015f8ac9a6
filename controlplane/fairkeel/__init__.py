"""Fairkeel: the control plane and the commands that run a proxy."""
