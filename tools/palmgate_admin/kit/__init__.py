"""The offline kit: all that a Pi needs to become a reader with its network off."""
