"""Checking and aiming a reader's parts, through the service that owns them."""
