"""The game in plain English: a view described, and an ask read."""
