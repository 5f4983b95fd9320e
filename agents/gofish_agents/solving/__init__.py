"""The whole game tree of a small deck, and the exact best response on it."""
