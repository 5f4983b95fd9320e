"""The shared network without torch: its weights, its features and its compiled pass."""
