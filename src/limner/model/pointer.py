"""The pointer, as in M4C: copying a seen word and choosing from the vocabulary share a softmax."""

import torch
from torch import Tensor, nn

from limner.model.layers import NEVER, Tensors


class Pointer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, logits: Tensor, context: Tensors) -> tuple[Tensor, Tensor]:
        """Logits [photos, n, tokens] with the copy scores for x [photos, n, width] added in, and
        whether each seen word is likelier to be copied than chosen [photos, n, words].

        A word that the vocabulary has too can be said either way, so its probabilities add up.
        """
        copy = self.query(x) @ context["word_keys"].transpose(-1, -2) * x.shape[-1] ** -0.5
        if "word_favour" in context:
            copy = copy + context["word_favour"].unsqueeze(1).to(copy.dtype)
        # Indexed, as gather and scatter would convert all of the bfloat16 logits each time.
        photos = torch.arange(x.shape[0], device=x.device)[:, None, None]
        steps = torch.arange(x.shape[1], device=x.device)[None, :, None]
        tokens = context["word_tokens"].unsqueeze(1)
        chosen = logits[photos, steps, tokens]
        high, low = torch.maximum(copy, chosen), torch.minimum(copy, chosen)
        if "hidden_tokens" in context:
            logits[photos, steps, context["hidden_tokens"].unsqueeze(1)] = NEVER
        logits[photos, steps, tokens] = (high + (1 + (low - high).exp()).log()).to(logits.dtype)
        return logits, copy > chosen
