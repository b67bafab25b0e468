"""The vault format and its rules. Everything here is pure: bytes and records in, bytes and records out."""
