"""The one spelling of a piece of text."""

import unicodedata


def normalize(text: str) -> str:
    """NFC, with every run of white space (line breaks too) as one space."""
    return " ".join(unicodedata.normalize("NFC", text).split())
