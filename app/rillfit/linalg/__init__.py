"""The triangular factor and its solutions."""
