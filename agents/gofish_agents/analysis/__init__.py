"""How a player plays, and why it loses: from a file of records, or from one game."""
