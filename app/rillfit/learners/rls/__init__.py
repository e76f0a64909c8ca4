"""Exact recursive least squares."""
