"""`half_life: "auto"`: a drifting linear correction to another learner."""
