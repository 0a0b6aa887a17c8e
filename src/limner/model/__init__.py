"""The networks, their settings and the model folder."""
