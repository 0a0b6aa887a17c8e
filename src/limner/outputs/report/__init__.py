"""A comparison as Markdown, LaTeX, a web page and a sheet for people to rate."""
