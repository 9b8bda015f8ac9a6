"""The admin API of the control plane, and its client."""
