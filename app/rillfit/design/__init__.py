"""Rows to columns: blocks, layouts, bases and units."""
