"""What a reader keeps in its state folder. Templates are only bytes here."""
