"""The rillfit command."""
