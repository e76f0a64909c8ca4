"""From users' values to the columns of a design."""
