"""CIDEr against encoder time: one small recipe, trained anew on each setting's own features.

    python benchmarks/curve.py DATA [SETTING...] [--seeds 0 1 2]

DATA holds flickr8k/ and coco/. The scores are on their validation splits, with a beam of 3.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import trial

from limner.data.splits import Splits, prepare
from limner.metrics.corpus import score_captions
from limner.model.settings import Settings
from limner.runtime.graphs import fill, parse_graph
from limner.runtime.session import open_session
from limner.training.corpus import Corpus
from limner.vision.settings import Backbone
from limner.vision.tuned import TunedEncoder, tower_graph
from limner.vision.weights import open_tower

PHOTOS = 2400
CURVE = {
    "default": Backbone(),
    "float32": Backbone(merge=()),
    "fewer": Backbone(merge=((1, 160), (3, 120), (5, 96), (8, 64))),
    "160px": Backbone(size=160, merge=()),
    "fewest": Backbone(merge=((1, 120), (3, 84), (5, 64), (8, 49))),
}


class Unquantised(TunedEncoder):
    """The same graph and runtime, in float32."""

    def __init__(self, backbone: Backbone, graph: bytes, threads: int) -> None:
        super().__init__(backbone, graph, threads)
        model, file = parse_graph(graph), open_tower(backbone, "vision_model.")
        names = [value.name for value in model.graph.input[1:]]
        fill(model, {name: file.get_tensor(f"vision_model.{name}") for name in names})
        self._session = open_session(model.SerializeToString(), fixed_shapes=True)
        self.identity = [*self.identity[:2], "onnx float32"]


def milliseconds(encoder: TunedEncoder) -> float:
    """CPU time of one core for one photo, at its best."""
    pixels = np.random.default_rng(0).integers(256, size=(encoder.size,) * 2 + (3,), dtype=np.uint8)
    times = []
    for _ in range(10):
        start = time.thread_time()
        encoder.encode([pixels])
        times.append(time.thread_time() - start)
    return 1000 * min(times)


def cider(corpus: Corpus, encoder: TunedEncoder, settings: Settings, seed: int) -> np.ndarray:
    """Of each validation photo."""
    writer = trial.train(corpus, settings.changed({"training": {"epochs": 4, "seed": seed}}))
    texts = trial.captions(writer, encoder, corpus.validation)
    references = [record.captions for record in corpus.validation]
    return score_captions(range(len(texts)), texts, references).per_image("cider")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("settings", nargs="*", default=list(CURVE))
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    whole = prepare([args.data / "flickr8k", args.data / "coco"])
    train = whole.train[:: len(whole.train) // PHOTOS][:PHOTOS]
    validation = [r for i, r in enumerate(whole.validation) if r.source or i % 2]
    default = None
    for name in args.settings:
        backbone = CURVE[name]
        kind = Unquantised if name == "float32" else TunedEncoder
        encoder = kind(backbone, tower_graph(backbone), args.threads)
        settings = Settings(backbone=backbone)
        corpus = Corpus(Splits(train, validation, []), [], [encoder], settings, trial.TEAM)
        own = np.mean([cider(corpus, encoder, settings, seed) for seed in args.seeds], 0)
        default = own if default is None else default
        margin = 1.96 * np.std(own - default) / len(own) ** 0.5
        print(
            f"{name:8} {milliseconds(encoder):6.1f} ms  CIDEr {own.mean():5.1f}  "
            f"against the first: {np.mean(own - default):+.1f} ± {margin:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
