"""`robust: true`: keeping outliers from another learner."""
