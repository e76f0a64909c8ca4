"""`by`: a fit for each member, drawn toward what all members share."""
