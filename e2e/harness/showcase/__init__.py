"""Cases that show annotations at work, each with an Ingress and a host of its own."""
