"""Connecting the agent apps on this machine to a vault."""
