"""The roles that find bias: referees, readers, the rater and the judge."""
