"""Photos to pixels, and dataset layouts to records."""
