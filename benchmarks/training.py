"""Training on cached features: captions a second, and the share of the matrix-multiply peak.

python benchmarks/training.py DATASET
"""

import argparse
import time
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from limner.data.splits import Splits, prepare
from limner.model.settings import Settings
from limner.runtime.devices import has_bfloat16
from limner.training.checkpoint import Checkpoint
from limner.training.corpus import Corpus
from limner.training.loop import CROSS_ENTROPY
from limner.training.planning import fit_to_data
from limner.training.run import make_trainer
from limner.training.team import Team
from limner.vision.opening import open_encoder

STEPS = 30


def peak(kind: torch.dtype) -> float:
    """Operations a second in a large product, at the best of ten."""
    a, b, times = torch.randn(2048, 2048).to(kind), torch.randn(2048, 2048).to(kind), []
    for _ in range(10):
        start = time.perf_counter()
        a @ b
        times.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    records, team = prepare(parser.parse_args().data).train, Team("cpu")
    settings = fit_to_data(Settings(), records, "en", None)
    encoders = [open_encoder(settings.backbone, "cpu")]
    corpus = Corpus(Splits(records, [], []), [], encoders, settings, team)
    trainer = make_trainer(corpus, settings, "en", None, team, Checkpoint(Path("unused")))
    batches = trainer.plan(0)[:STEPS]
    with FlopCounterMode(display=False) as counter:  # This pass also warms the kernels up.
        for batch in batches:
            trainer.step(CROSS_ENTROPY, batch, 1e-3)
    captions, start = trainer.progress.tally.captions, time.perf_counter()
    for batch in batches:
        trainer.step(CROSS_ENTROPY, batch, 1e-3)
    seconds = time.perf_counter() - start
    kind = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
    ours, best = counter.get_total_flops() / seconds, peak(kind)
    print(
        f"{captions / seconds:.0f} captions a second on {torch.get_num_threads()} threads; "
        f"{ours / 1e9:.0f} GFLOP/s, {ours / best:.0%} of the {kind} peak of {best / 1e9:.0f}"
    )


if __name__ == "__main__":
    main()
