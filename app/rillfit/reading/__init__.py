"""Bytes to typed rows. `readers.py` has the ways in.

`objects/` and `tables/` take a body apart, `roles.py` sets the target, weight and id aside, and
`columns/` types the rest, each value as `values.py` reads it. `quick/` only saves time.
"""
