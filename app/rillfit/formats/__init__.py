"""Stored bytes: snapshots, records, exports, and upgrades of older ones."""
