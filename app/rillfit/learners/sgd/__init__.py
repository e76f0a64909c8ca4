"""Stochastic gradient descent on raw, sparse rows: O(non-zeros) a sample."""
