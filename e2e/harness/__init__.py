"""Real proxies, Redis servers and backends on loopback, for the scenarios to drive."""
