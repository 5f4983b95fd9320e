"""Chances of winning: of a position, of an ask, and what luck did to them."""
