"""Group commit, the model cache and refit jobs."""
