"""`by`: a fit for each member, drawn toward what all members share."""

from rillfit.learners.protocol import Learner


class Fleet(Learner):
    kind = "fleet"
    complete = True
