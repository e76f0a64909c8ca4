"""Streaming linear regression as a service."""
