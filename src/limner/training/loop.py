"""The training loop, for every preset and both objectives."""

import time
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from limner.errors import LimnerError
from limner.inference.torch_engine import TorchEngine
from limner.inference.writer import Writer
from limner.metrics.corpus import score_captions
from limner.model.folder import Model
from limner.model.layers import Tensors
from limner.progress import log, progress_bar
from limner.runtime.devices import mixed_precision
from limner.training.batches import plan_epoch
from limner.training.checkpoint import Epoch, Progress, load_checkpoint, save_checkpoint
from limner.training.objectives import Objectives
from limner.training.optimizer import make_optimizers

CROSS_ENTROPY, SELF_CRITICAL = "cross-entropy", "self-critical"
LEAST_TO_JUDGE = 200
"""With fewer validation photos CIDEr is mostly noise, and the last weights are kept."""
_MOST_VALIDATED = 2000
_SAVE_SECONDS = 60
# A batch goes through the network in parts. On a CPU, small ones keep the logits in its cache.
_PART_TOKENS = {True: 1100, False: 16000}


class Trainer:
    """Every step seeds its own randomness, so a resumed run repeats an unbroken one exactly."""

    def __init__(self, model: Model, objectives: Objectives, device: str, checkpoint: Path) -> None:
        self.objectives, self.network = objectives, objectives.network.to(device)
        self.settings, self.device, self.checkpoint = (
            model.config.settings.training,
            device,
            checkpoint,
        )
        self.optimizers = make_optimizers(self.network, self.settings)
        self.writer = Writer(model, TorchEngine(self.network, device, exact=False))
        self.stages = [CROSS_ENTROPY] * (self.settings.epochs or 0)
        self.stages += [SELF_CRITICAL] * self.settings.self_critical_epochs
        self.lengths = [sum(map(len, own)) + len(own) for own in objectives.tokens]
        self.best: Tensors = {}
        self._saved = time.monotonic()

    def run(self, fingerprint: str) -> list[Epoch]:
        """Train from the checkpoint if there is one, and leave the best weights in the network."""
        self.progress = Progress(fingerprint)
        if self.checkpoint.exists():
            self.progress, self.best = load_checkpoint(
                self.checkpoint, fingerprint, self.network, self.optimizers
            )
            log.info("Resuming in epoch %d.", len(self.progress.history) + 1)
        else:
            self._save()
        history, steps = self.progress.history, len(self._plan(0))
        done = len(history) * steps + self.progress.step
        with progress_bar(
            "Training", total=len(self.stages) * steps, initial=done, unit="step"
        ) as bar:
            while len(history) < len(self.stages):
                self._epoch(len(history), bar)
        if self.best:
            self.network.load_state_dict(self.best)
        return history

    def _plan(self, epoch: int) -> list[list[int]]:
        records = self.objectives.corpus.train
        usable = [index for index, length in enumerate(self.lengths) if length]
        groups = [[i for i in usable if bool(records[i].photo) == kind] for kind in (True, False)]
        assert self.settings.batch_size
        return plan_epoch(
            groups, self.lengths, self.settings.batch_size, [self.settings.seed, epoch]
        )

    def _epoch(self, epoch: int, bar: tqdm) -> None:
        stage, plan, progress = self.stages[epoch], self._plan(epoch), self.progress
        first, epochs = self.stages.index(stage), self.stages.count(stage)
        if epoch == first and not progress.step:
            self.optimizers = make_optimizers(self.network, self.settings)
            if self.best:
                self.network.load_state_dict(self.best)
        peak = (
            self.settings.learning_rate
            if stage == CROSS_ENTROPY
            else self.settings.self_critical_rate
        )
        while progress.step < len(plan):
            share = (epoch - first + (progress.step + 0.5) / len(plan)) / epochs
            self._step(stage, plan[progress.step], peak * min(share / 0.04, 1, (1 - share) / 0.8))
            bar.set_postfix_str(
                f"epoch {epoch + 1}, loss {progress.loss / progress.count:.2f}", refresh=False
            )
            bar.update()
            if time.monotonic() - self._saved > _SAVE_SECONDS:
                self._save()
        judged = len(self.objectives.corpus.validation) >= LEAST_TO_JUDGE
        # Many short epochs would spend their time on validation.
        due = (epoch + 1 - first) % (epochs // 20 + 1) == 0 or epoch + 1 == first + epochs
        cider = self._validate() if due else None
        if judged and cider is not None and cider >= (progress.best_cider or 0):
            progress.best_cider = cider
            self.best = {
                name: t.detach().cpu().clone() for name, t in self.network.state_dict().items()
            }
        row = Epoch(
            epoch + 1,
            stage,
            progress.loss / progress.count,
            cider,
            progress.seconds,
            progress.captions,
        )
        progress.history.append(row)
        progress.step = progress.count = progress.captions = 0
        progress.loss = progress.seconds = 0.0
        if due:
            shown = "" if cider is None else f", validation CIDEr {cider:.1f}"
            bar.clear()
            log.info(
                "Epoch %d of %d, %s: loss %.3f%s",
                row.epoch,
                len(self.stages),
                stage,
                row.loss,
                shown,
            )
            self._save()

    def _step(self, stage: str, batch: list[int], rate: float) -> None:
        started = time.monotonic()
        objectives, progress = self.objectives, self.progress
        self.network.train().zero_grad()
        objective = objectives.cross_entropy if stage == CROSS_ENTROPY else objectives.self_critical
        tokens = sum(self.lengths[index] for index in batch)
        count = min(-(-tokens // _PART_TOKENS[self.device == "cpu"]), len(batch))
        sums = torch.zeros(3, dtype=torch.float64)
        for number, part in enumerate(np.array_split(batch, count)):
            place = [self.settings.seed, len(progress.history), progress.step, number]
            torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
            with mixed_precision(self.device):
                loss = objective(part.tolist())
            (loss.total / tokens).backward()
            sums += torch.tensor([loss.shown, loss.count, loss.captions], dtype=torch.float64)
        if not torch.nn.utils.clip_grad_norm_(
            self.network.parameters(), 1.0, foreach=True
        ).isfinite():
            raise LimnerError("training diverged: lower training.learning_rate")
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        progress.step += 1
        progress.loss += float(sums[0])
        progress.count += int(sums[1])
        progress.captions += int(sums[2])
        progress.seconds += time.monotonic() - started

    def _validate(self) -> float | None:
        """CIDEr of greedy captions."""
        corpus = self.objectives.corpus
        records = corpus.validation[:: len(corpus.validation) // (_MOST_VALIDATED + 1) + 1]
        if len(records) < 2:
            return None
        self.network.eval()
        texts = []
        for start in range(0, len(records), 128):
            drafts = self.writer.draft(
                [corpus.features(r) for r in records[start : start + 128]], 1
            )
            texts += [self.writer.text(draft.hypotheses[0].tokens, draft.seen) for draft in drafts]
        references = [record.captions for record in records]
        return score_captions(range(len(texts)), texts, references, lang=self.writer.config.lang)[
            "cider"
        ]

    def _save(self) -> None:
        save_checkpoint(self.checkpoint, self.progress, self.network, self.best, self.optimizers)
        self._saved = time.monotonic()
