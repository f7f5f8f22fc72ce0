"""The laptop side: the site, sync, the console and the lab."""
