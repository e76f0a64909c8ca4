"""The values under one name become a column of numbers, dates or levels, in any format."""
