"""Where a vault's files live."""
