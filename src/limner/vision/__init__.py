"""Frozen encoders and the feature cache."""
