"""A language model's tokenizer and word embeddings, from the hub or a folder."""

from pathlib import Path

import numpy as np
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from limner.errors import LimnerError
from limner.text.tokenizer import END


def pretrained_tokenizer(source: str) -> Tokenizer:
    """`source` is a model, or a `tokenizers` JSON file."""
    from transformers import AutoTokenizer

    try:
        file = Path(source, "tokenizer.json") if Path(source).is_dir() else Path(source)
        if file.is_file():
            tokenizer = Tokenizer.from_file(str(file))
        else:
            tokenizer = AutoTokenizer.from_pretrained(
                source, trust_remote_code=False
            ).backend_tokenizer
    except Exception as error:  # The two libraries raise errors of many classes.
        raise _unusable(source, "tokenizer", error) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.add_special_tokens([END])
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        tokenizer.pre_tokenizer.add_prefix_space = True  # A first word is spelled like any other.
    # Some normalisers, sahajBERT's among them, would cut a word in two at a joiner.
    if tokenizer.normalizer and " " in tokenizer.normalizer.normalize_str("a\u200db"):
        unjoin = normalizers.Replace(Regex("[\u200c\u200d]"), "")
        tokenizer.normalizer = normalizers.Sequence([unjoin, tokenizer.normalizer])
    return tokenizer


def pretrained_embeddings(source: str) -> np.ndarray:
    """[tokens, width]."""
    from transformers import AutoModel

    try:
        model = AutoModel.from_pretrained(source, trust_remote_code=False)
        return model.get_input_embeddings().weight.detach().float().numpy()
    except Exception as error:
        raise _unusable(source, "word embeddings", error) from error


def _unusable(source: str, part: str, error: Exception) -> LimnerError:
    cause = str(error).strip().partition("\n")[0]
    return LimnerError(
        f"{source}: cannot load its {part} ({cause}). "
        "Name another model with --embeddings, or learn them with --embeddings none."
    )
