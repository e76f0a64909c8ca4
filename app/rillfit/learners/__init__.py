"""Methods that learn one sample at a time, on arrays."""
