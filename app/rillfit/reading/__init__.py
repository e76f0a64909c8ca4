"""Bytes to typed rows: JSON, CSV, Arrow, values, dates and roles."""
