"""The reader's config file: what is fitted, and how it is wired."""
