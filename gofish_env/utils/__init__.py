"""Helpers that are not about the game: input checks, seeds, files and users' code."""
