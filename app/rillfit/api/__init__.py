"""HTTP routes and their guards."""
