"""Plain types and errors that every part shares."""
