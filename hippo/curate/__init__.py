"""From episodes to claims to a `Change`. Nothing here writes."""
