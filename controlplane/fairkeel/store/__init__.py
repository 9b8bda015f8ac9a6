"""What Fairkeel keeps in Redis. No other package talks to Redis."""
