"""`shape: "auto"`: curves, calendar effects and interactions that the data choose."""
