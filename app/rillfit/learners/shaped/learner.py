"""`shape: "auto"`: curves, calendar effects and interactions that the data choose."""

from rillfit.learners.protocol import Learner


class Shaped(Learner):
    kind = "shaped"
    complete = True
