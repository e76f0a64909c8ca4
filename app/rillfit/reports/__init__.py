"""A model as users see it."""
