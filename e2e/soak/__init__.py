"""Three proxies under traffic and seeded faults: `make soak`."""
