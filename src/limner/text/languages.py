"""Language tags, such as `en`, `bn` and `pt-BR`, and the lists that Limner has for some."""

from pathlib import Path


def base_language(tag: str) -> str:
    """The language without its region or script."""
    return tag.partition("-")[0]


def stock_lines(folder: str, tag: str) -> list[str]:
    """The lines of the language's file in one of this package's folders, if it has one."""
    files = {path.stem: path for path in Path(__file__).with_name(folder).iterdir()}
    path = files.get(base_language(tag))
    return path.read_text("utf-8").splitlines() if path else []
