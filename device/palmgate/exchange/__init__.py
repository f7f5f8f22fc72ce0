"""Keys, bundles and reports: one definition for both the site and the reader. Templates are only bytes here."""
