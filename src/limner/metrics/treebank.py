"""English tokens as the COCO scorer makes them."""

import re


def treebank_tokens(text: str) -> list[str]:
    return re.findall(r"\w+(?=n't)|n't|'s\b|\w+(?:[-/.]\w+)*", text.lower())
