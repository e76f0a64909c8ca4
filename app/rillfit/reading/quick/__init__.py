"""Short cuts for large bodies of numbers. Each gives what the general reader would, or None."""
