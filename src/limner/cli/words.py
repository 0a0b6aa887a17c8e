"""`limner add-words`."""

from typing import Annotated

from typer import Argument

from limner.cli.options import Model, NewFolder


def add_words(
    words: Annotated[
        list[str],
        Argument(help='Names of things, such as sampan "jack fruit", or WORD=ENGLISH.'),
    ],
    output: NewFolder,
    model: Model = "en",
) -> None:
    """Save a copy of a model that knows more words, without training."""
    import limner

    limner.add_words(model, words, output=output)
