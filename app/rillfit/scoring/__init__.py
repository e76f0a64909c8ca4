"""Errors, intervals and drift."""
