"""Budgets: reading them, checking that they can be met, and changing them at run time."""
