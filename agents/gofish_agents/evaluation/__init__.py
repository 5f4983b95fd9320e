"""How good a policy is: matches, comparisons and tournaments, and their reports."""
