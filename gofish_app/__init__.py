"""The `gofish` command. It holds no logic of its own."""
