"""Keeping one absurd value from a learner that could never get over it."""
