"""Turns limits and demand into grants, with no I/O, clock or randomness. See `allocator`."""
