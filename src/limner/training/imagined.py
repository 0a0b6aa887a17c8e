"""Sentences without photos, as photos that the network can learn from.

A photo's vector is not near one sentence, but faintly near all that could describe it. So each
sentence and a few of its neighbours become the captions of an imagined photo, whose vector is
their mean under much noise. The same groups give self-critical training its references.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from limner.model.settings import TrainingSettings
from limner.training.corpus import Corpus

GROUP = 5
_POOL = 50_000  # Neighbours are sought within pools of this many, so that time stays linear.


class ImaginedPhotos:
    def __init__(self, corpus: Corpus, settings: TrainingSettings) -> None:
        self.numbers = [number for number, record in enumerate(corpus.train) if not record.photo]
        self._place = {number: place for place, number in enumerate(self.numbers)}
        self._signal = settings.sentence_signal
        vectors = corpus.pooled([corpus.train[number] for number in self.numbers])
        self.directions = F.normalize(vectors - vectors.mean(0), dim=-1)
        random = torch.Generator().manual_seed(settings.seed)
        self._groups = torch.empty(len(vectors), GROUP, dtype=torch.int64)
        order = torch.randperm(len(vectors), generator=random)
        for pool in order.tensor_split(len(order) // _POOL + 1):
            theirs = self.directions[pool]
            # In a small file, the same number of neighbours would reach other subjects.
            reach = min(max(min(settings.sentence_neighbours, len(pool) // 200), 2), len(pool))
            for rows in pool.split(1024):
                near = pool[(self.directions[rows] @ theirs.T).topk(reach).indices]
                drawn = torch.randint(reach, (len(rows), GROUP - 1), generator=random)
                self._groups[rows] = torch.cat([rows[:, None], near.gather(1, drawn)], 1)

    def group(self, number: int) -> list[int]:
        """The records whose sentences describe the photo that is imagined for record `number`."""
        return [self.numbers[place] for place in self._groups[self._place[number]].tolist()]

    def draw(self, numbers: Sequence[int]) -> Tensor:
        """Directions [photos, width], with fresh noise."""
        groups = self._groups[[self._place[number] for number in numbers]]
        meaning = F.normalize(self.directions[groups].sum(1), dim=-1)
        noise = F.normalize(torch.randn_like(meaning), dim=-1)
        return self._signal * meaning + (1 - self._signal**2) ** 0.5 * noise
