"""The only implementation of the rules. Internal: nothing here checks its arguments."""
