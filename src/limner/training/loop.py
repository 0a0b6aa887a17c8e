"""The training loop, for every preset and both objectives."""

import time

import numpy as np
import torch
from tqdm import tqdm

from limner.errors import LimnerError
from limner.inference.torch_engine import TorchEngine
from limner.inference.writer import Writer
from limner.model.folder import Model
from limner.progress import log, progress_bar
from limner.runtime.devices import mixed_precision
from limner.training.batches import plan_epoch
from limner.training.checkpoint import Checkpoint, Epoch, Tally
from limner.training.imagined import GROUP
from limner.training.objectives import Objectives
from limner.training.optimizer import make_optimizers
from limner.training.team import Team
from limner.training.validation import LEAST_TO_JUDGE, validation_cider

CROSS_ENTROPY, SELF_CRITICAL = "cross-entropy", "self-critical"
_SAVE_SECONDS = 60
# A batch goes through the network in parts. On a CPU, small ones keep the logits in its cache.
_CPU_PART_TOKENS, _GPU_PART_TOKENS = 1100, 16000
# The learning rate rises over the first share of a stage, holds, and falls to 0 over the last.
_WARMING, _COOLING = 0.04, 0.8


class Trainer:
    """Each part of each step seeds its own randomness. So a resumed run repeats an unbroken one
    exactly, and it does not matter which process takes which part."""

    def __init__(
        self, model: Model, objectives: Objectives, team: Team, checkpoint: Checkpoint
    ) -> None:
        self.objectives, self.team, self.checkpoint = objectives, team, checkpoint
        self.model, self.network = model, objectives.network.to(team.device)
        self.settings = model.config.settings.training
        self.optimizers = make_optimizers(self.network, self.settings)
        self.writer = Writer(model, TorchEngine(self.network, team.device, exact=False))
        self.stages = [CROSS_ENTROPY] * (self.settings.epochs or 0)
        self.stages += [SELF_CRITICAL] * self.settings.self_critical_epochs
        self.lengths = [sum(map(len, own)) + len(own) for own in objectives.tokens]
        self.progress, self.best = checkpoint.progress, checkpoint.restore(self.optimizers)
        self._saved = time.monotonic()
        self._gradients = []
        for parameter in self.network.parameters():
            parameter.grad = torch.zeros_like(parameter)
            self._gradients.append(parameter.grad)

    def run(self) -> list[Epoch]:
        """Train on from the checkpoint, and leave the best weights in the network."""
        self._save()
        history, steps = self.progress.history, len(self.plan(0))
        total, done = len(self.stages) * steps, len(history) * steps + self.progress.tally.steps
        with progress_bar("Training", total=total, initial=done, unit="step") as bar:
            while len(history) < len(self.stages):
                self._epoch(len(history), bar)
        self._back_to_best()
        return history

    def plan(self, epoch: int) -> list[list[int]]:
        records = self.objectives.corpus.train
        usable = [index for index, length in enumerate(self.lengths) if length]
        groups = [[i for i in usable if bool(records[i].photo) == kind] for kind in (True, False)]
        # Each sentence is in several imagined photos, so an epoch needs only some of them.
        groups[1] = np.roll(groups[1], -epoch)[::GROUP].tolist()
        seed = [self.settings.seed, epoch]
        return plan_epoch(groups, self.lengths, self.settings.batch_size or 1, seed)

    def step(self, stage: str, batch: list[int], rate: float) -> None:
        started, team, tally = time.monotonic(), self.team, self.progress.tally
        self.network.train().zero_grad(set_to_none=False)
        objectives = self.objectives
        objective = objectives.cross_entropy if stage == CROSS_ENTROPY else objectives.self_critical
        tokens = sum(self.lengths[index] for index in batch)
        most = _CPU_PART_TOKENS if team.device == "cpu" else _GPU_PART_TOKENS
        parts = np.array_split(batch, min(max(-(-tokens // most), team.size), len(batch)))
        sums = torch.zeros(3, device=team.device)
        for number, part in team.share(list(enumerate(parts))):
            place = [self.settings.seed, len(self.progress.history), tally.steps, number]
            torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
            with mixed_precision(team.device):
                loss = objective(part.tolist())
            (loss.total / tokens).backward()
            sums += sums.new_tensor([loss.shown, loss.tokens, loss.captions])
        team.add_up([sums, *self._gradients])
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        if not norm.isfinite():
            raise LimnerError("training diverged: lower training.learning_rate")
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        tally.steps += 1
        tally.loss += float(sums[0])
        tally.tokens += int(sums[1])
        tally.captions += int(sums[2])
        tally.seconds += time.monotonic() - started

    def _epoch(self, epoch: int, bar: tqdm) -> None:
        stage, plan, tally = self.stages[epoch], self.plan(epoch), self.progress.tally
        within, epochs = epoch - self.stages.index(stage), self.stages.count(stage)
        if not within and not tally.steps:
            self.optimizers = make_optimizers(self.network, self.settings)
            self._back_to_best()
        settings = self.settings
        peak = settings.learning_rate if stage == CROSS_ENTROPY else settings.self_critical_rate
        while tally.steps < len(plan):
            share = (within + (tally.steps + 0.5) / len(plan)) / epochs
            rate = peak * min(share / _WARMING, 1, (1 - share) / _COOLING)
            self.step(stage, plan[tally.steps], rate)
            bar.set_postfix_str(f"epoch {epoch + 1}, loss {tally.loss / tally.tokens:.2f}", False)
            bar.update()
            if time.monotonic() - self._saved > _SAVE_SECONDS:
                self._save()
        # Many short epochs would otherwise spend their time on validation.
        due = (within + 1) % (epochs // 20 + 1) == 0 or within + 1 == epochs
        cider = self._validate() if due else None
        loss = tally.loss / tally.tokens
        row = Epoch(epoch + 1, stage, loss, cider, tally.seconds, tally.captions)
        self.progress.history.append(row)
        self.progress.tally = Tally()
        if due:
            self._save()
            bar.clear()
            shown = "" if cider is None else f", validation CIDEr {cider:.1f}"
            log.info(f"Epoch {epoch + 1} of {len(self.stages)}, {stage}: loss {loss:.3f}{shown}")

    def _validate(self) -> float | None:
        self.network.eval()
        cider = validation_cider(self.writer, self.objectives.corpus, self.team)
        judged = len(self.objectives.corpus.validation) >= LEAST_TO_JUDGE
        if judged and cider is not None and cider >= self.progress.best_cider:
            self.progress.best_cider = cider
            self.best = {name: t.cpu().clone() for name, t in self.network.state_dict().items()}
        return cider

    def _back_to_best(self) -> None:
        if self.best:
            self.network.load_state_dict(self.best)

    def _save(self) -> None:
        if self.team.leads:
            self.checkpoint.save(self.network, self.best, self.optimizers)
        self._saved = time.monotonic()
