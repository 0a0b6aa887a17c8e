"""The presets: each is a set of changes to the default settings."""

from typing import Any

_INCEPTION = {"id": "timm/inception_v3.tv_in1k"}
_PAPER_TEXT = {"cleaning": "letters", "tokens": "words", "vocabulary": 8000}
_PAPER_TRANSFORMER = {"norm": "post", "heads": 8, "encoder_layers": 2, "decoder_layers": 2}
_PAPER_TRAINING = {"grid_dropout": 0.5, "word_hiding": 0.15}
_NO_WORDS = {"words": 0, "pointer": False}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "dual-modal": {
        "backbone": _INCEPTION,
        "detector": {},
        "inputs": {"pooled": False, "objects": True, "words": 6, "positions": True},
        "network": {**_PAPER_TRANSFORMER, "adaptive_span": True},
        "text": _PAPER_TEXT,
        "training": _PAPER_TRAINING,
    },
    "cnn-transformer": {
        "backbone": {"id": "timm/resnet101.a1h_in1k"},
        "inputs": {"pooled": False, **_NO_WORDS, "positions": True},
        "network": _PAPER_TRANSFORMER,
        "text": {"embeddings_by_language": {"bn": "neuropark/sahajBERT"}},
        "training": _PAPER_TRAINING,
    },
    "attention-rnn": {
        "backbone": _INCEPTION,
        "inputs": {"pooled": False, **_NO_WORDS},
        "network": {"decoder": "attention", "encoder_layers": 0},
        "text": {"tokens": "words", "vocabulary": 8000},
        "training": _PAPER_TRAINING,
    },
    "merge-lstm": {
        "backbone": _INCEPTION,
        "inputs": {"grid": False, **_NO_WORDS},
        "network": {"decoder": "merge", "encoder_layers": 0, "embedding_width": 200},
        "text": {"tokens": "words", "vocabulary": 8000},
    },
}
