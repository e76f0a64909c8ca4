"""Learners on plain arrays."""

import numpy as np
from scipy import sparse

from rillfit.arrays import as_design
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import Options
from rillfit.learners.registry import assembled
from rillfit.learners.rows import Examples


def facts(width, intercept=False):
    return ColumnFacts(np.arange(width) >= intercept, np.zeros(width))


def grown(base, width, **options):
    learner = assembled(base, Options(**options))
    learner.grow(facts(width, learner.options.intercept))
    return learner


def examples(x, y, weights=1.0):
    return Examples(as_design(sparse.csr_array(x)), np.array(y, float), np.full(len(y), weights))


def dumped(learner):
    return {part.kind: part.dump() for part in learner.parts()}
