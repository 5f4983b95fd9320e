"""The shared network and its inputs, and the SB3 policy classes for it and for a user's own."""
