"""Language tags, such as `en`, `bn` and `pt-BR`."""


def base_language(tag: str) -> str:
    """The language without its region or script."""
    return tag.partition("-")[0]
