"""Sentences and words as vectors in SigLIP's shared image-text space."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from tokenizers import Tokenizer

from limner.data.photos import digest_of
from limner.progress import progress_bar
from limner.runtime.devices import frozen_on, inferring
from limner.vision.cache import FeatureCache
from limner.vision.encoder import Features
from limner.vision.settings import Backbone
from limner.vision.siglip import TextTower, load_tower
from limner.vision.weights import model_file, open_tower, weights_identity

# The tower was trained on text padded to 64 positions, and fails without the padding. But most
# pads are alike after two layers, and merging them more than halves the cost.
MERGE = {1: 32, 5: 20}
_BATCH = 16


def text_vectors(backbone: Backbone, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    """Unit vectors [texts, width], kept in the feature cache: for training text."""
    if not texts:
        return np.empty((0, 0), np.float32)
    cache = FeatureCache(["text", weights_identity(backbone.id, backbone.revision), MERGE])
    keys = [digest_of(text.encode()) for text in texts]
    missing = sorted({text for text, key in zip(texts, keys, strict=True) if key not in cache})
    entries = embed_texts(backbone, missing, device) if missing else ()
    cache.extend((digest_of(text.encode()), features) for text, features in entries)
    return np.stack([cache[key]["pooled"] for key in keys]).astype(np.float32)


def embed_texts(
    backbone: Backbone, texts: Sequence[str], device: str = "cpu", merge: Mapping[int, int] = MERGE
) -> Iterator[tuple[str, Features]]:
    """Each text with its `pooled` vector, in order."""
    tower = frozen_on(load_tower(TextTower, backbone), device)
    file = open_tower(backbone, "text_model.")
    table = file.get_slice("text_model.embeddings.token_embedding.weight")
    tokenizer = Tokenizer.from_file(
        str(model_file(backbone.id, backbone.revision, "tokenizer.json"))
    )
    tokenizer.enable_truncation(tower.length)
    tokenizer.enable_padding(length=tower.length, pad_id=tokenizer.token_to_id("<pad>") or 0)
    with progress_bar("Encoding text", total=len(texts), unit="text") as bar:
        for batch in (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH)):
            # SigLIP 2 saw only lower case.
            encodings = tokenizer.encode_batch_fast([text.lower() for text in batch])
            unique, inverse = np.unique([one.ids for one in encodings], return_inverse=True)
            tokens = np.concatenate([table[i : i + 1] for i in unique.tolist()])[inverse]
            with inferring(device, mixed=True):
                vectors = tower(torch.from_numpy(tokens).float().to(device), merge).cpu().numpy()
            yield from ((text, {"pooled": v}) for text, v in zip(batch, vectors, strict=True))
            bar.update(len(batch))
