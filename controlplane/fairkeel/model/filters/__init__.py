"""A route's filters: a module for each field, which turns it into what proxies read."""
