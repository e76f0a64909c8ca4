"""Batch fits, on arrays."""
