"""Hidden cards that fit a view."""
