"""Learning a tokenizer from captions, and teaching one new words."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from limner.text.cleaning import UNSPACED

END = "<end>"
"""Ends a caption, and is also the token that the decoder starts from."""
_UNKNOWN = "<unknown>"
_PUNCTUATION = Regex(r"▁?[^\p{L}\p{M}\p{N}▁\x{200c}\x{200d}]")


def learn_tokenizer(captions: Sequence[str], size: int, whole_words: bool = False) -> Tokenizer:
    """Byte-pair pieces over characters, so that no piece is part of a letter; or else the `size`
    commonest words."""
    trainer: trainers.Trainer
    # Without spaces a "word" would be a whole sentence, and nothing keeps a piece from being one.
    unspaced = sum(bool(UNSPACED.search(text)) for text in captions) > len(captions) / 10
    if whole_words and not unspaced:
        tokenizer = Tokenizer(models.WordLevel(unk_token=_UNKNOWN))
        trainer = trainers.WordLevelTrainer(
            vocab_size=size, special_tokens=[END, _UNKNOWN], show_progress=False
        )
    else:
        tokenizer = Tokenizer(models.BPE(ignore_merges=True))
        dense = unspaced and len(set().union(*captions)) > 300
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            special_tokens=[END],
            max_token_length=4 if dense else 12 if unspaced else None,
            show_progress=False,
        )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Split(_PUNCTUATION, "isolated")]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.train_from_iterator(captions, trainer)
    return tokenizer


def extend_tokenizer(tokenizer: Tokenizer, texts: Iterable[str], least: int | None) -> Tokenizer:
    """Add the characters of `texts`, and the words that come `least` times. Ids stay as they are.

    A language model's tokenizer cannot grow, and is returned as it is.
    """
    spec = json.loads(tokenizer.to_str())
    vocabulary = spec["model"]["vocab"]
    if not (isinstance(vocabulary, dict) and vocabulary.get(END) == 0):
        return tokenizer
    if spec["model"]["type"] == "WordLevel":
        least = 1  # It has no pieces to fall back on.
    split = tokenizer.pre_tokenizer.pre_tokenize_str
    counts = Counter(word for text in texts for word, _ in split(text))
    words = [
        word for word, n in counts.items() if least and n >= least and not UNSPACED.search(word)
    ]
    letters = "".join(counts) if spec["model"]["type"] == "BPE" else ""
    for piece in sorted({*words, *letters}):
        vocabulary.setdefault(piece, len(vocabulary))
    return Tokenizer.from_str(json.dumps(spec))
