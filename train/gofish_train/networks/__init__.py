"""The shared network, its inputs, and the SB3 policy class that holds it."""
