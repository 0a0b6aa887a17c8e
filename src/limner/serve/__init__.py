"""The server: a web page, a REST API and an OpenAI-style chat API over the same captioners."""
