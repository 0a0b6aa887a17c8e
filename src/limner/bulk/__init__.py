"""Captioning on a Ray cluster."""
