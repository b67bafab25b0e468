"""The index of a vault, and searching it."""
