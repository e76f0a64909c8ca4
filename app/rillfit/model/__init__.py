"""A model as a fold over its log, with no I/O."""
