"""The captioning network: inputs, joint encoder, decoder, and vocabulary with pointer."""

from collections.abc import Mapping

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.model.folder import Model
from limner.model.inputs import ConceptInput, FeatureInput, LabelInput
from limner.model.layers import NEVER, Tensors, sinusoids
from limner.model.pointer import Pointer
from limner.model.recurrent import AttentionDecoder, MergeDecoder
from limner.model.scenes import Scenes
from limner.model.transformer import Encoder, TransformerDecoder

DECODERS: dict[str, type[TransformerDecoder | AttentionDecoder | MergeDecoder]] = {
    "transformer": TransformerDecoder,
    "attention": AttentionDecoder,
    "merge": MergeDecoder,
}


class Network(nn.Module):
    word_tokens: Tensor
    banned: Tensor

    def __init__(self, model: Model) -> None:
        """A network of the model's shape, with its weights if it has any."""
        super().__init__()
        settings, shapes, lexicon = model.config.settings, model.config.features, model.lexicon
        inputs, network, width = settings.inputs, settings.network, settings.network.width
        self.size, self.width, self.positions = lexicon.size, width, inputs.positions
        self.token_dropout = settings.training.token_dropout
        self.seen = min(inputs.words, len(lexicon.words))
        pooled, self.grid_tokens = shapes["pooled"][0], shapes["grid"][0]
        self.scenes = Scenes(pooled, model.weights, inputs.anchors)
        used = [name for name in ("grid", "pooled", "objects") if getattr(inputs, name)]
        dropout = max(network.dropout, settings.training.feature_dropout)
        self.features = nn.ModuleDict(
            {name: FeatureInput(shapes[name][-1], width, dropout) for name in used}
        )
        if inputs.objects:
            self.boxes = FeatureInput(4, width, 0)
        self.words: ConceptInput | LabelInput | None = None
        self.pointer = Pointer(width) if self.seen and inputs.pointer else None
        if self.seen:
            count, self.word_norm = len(lexicon.words), nn.LayerNorm(width)
            if settings.detector:
                self.words = LabelInput(count, width)
            else:
                self.words = ConceptInput(count, pooled, width, dropout)
        self.encoder, self.decoder = Encoder(network), DECODERS[network.decoder](network)
        # The last row stands for any word that is not in the vocabulary.
        narrow = network.embedding_width or width
        self.embedding = nn.Embedding(self.size + 1, narrow)
        nn.init.normal_(self.embedding.weight, std=0.5 * width**-0.5)
        self.widen = nn.Identity() if narrow == width else nn.Linear(narrow, width)
        self.narrow = nn.Identity() if narrow == width else nn.Linear(width, narrow)
        self.bias = nn.Parameter(torch.zeros(self.size))
        self.register_buffer("word_tokens", torch.tensor(lexicon.word_tokens(), dtype=torch.int64))
        self.register_buffer("banned", torch.zeros(self.size))
        self.banned[sorted(lexicon.unspoken)] = NEVER
        if model.weights:
            self.load_state_dict({n: torch.tensor(array) for n, array in model.weights.items()})

    def arrays(self) -> Mapping[str, np.ndarray]:
        """The weights as a model folder stores them: matrices at half precision."""
        return {
            name: (t.half() if t.is_floating_point() and t.dim() > 1 else t).cpu().numpy().copy()
            for name, t in self.state_dict().items()
        }

    def see(self, features: Tensors, learning: bool = False) -> Tensors:
        """What needs no training: how `familiar` each photo is [photos], and the `words` seen in
        it with their `scores` [photos, words]."""
        with torch.autocast(self.bias.device.type, enabled=False):
            direction = self.scenes.direction(features["pooled"])
            sight = {"familiar": self.scenes.familiarity(direction)}
            direction = self.scenes.anchored(direction)
            if self.scenes.anchors is not None:
                sight["pooled"] = direction
            if isinstance(self.words, LabelInput):
                sight |= self.words.see(features["labels"], self.seen)
            elif self.words is not None:
                sight |= self.words.see(direction, self.seen, learning)
        return sight

    def encode(self, features: Tensors, sight: Tensors, hidden: Tensor | None = None) -> Tensors:
        """The context that the decoder writes from. Every tensor in it is [photos, ...].

        Memory starts with the grid and ends with the words. Words that are `hidden` [photos,
        words] are treated as if the vocabulary lacked them.
        """
        parts, features = [], features | sight
        for name, embed in self.features.items():
            if name in features:
                part = embed(features[name].unsqueeze(1) if name == "pooled" else features[name])
                if name == "objects":
                    part = part + self.boxes(features["boxes"])
                parts.append(part)
        context = {}
        if self.words is not None:
            tokens = self.word_tokens[sight["words"]]
            slots = self.size + torch.arange(self.seen, device=tokens.device)
            if hidden is not None:
                context["hidden_tokens"] = torch.where(hidden & (tokens >= 0), tokens, slots)
                tokens = tokens.masked_fill(hidden, -1)
            context["word_tokens"] = tokens = torch.where(tokens < 0, slots, tokens)
            words = self.words(sight["words"], sight["scores"])
            parts.append(self.word_norm(words + self._embed(tokens)))
        memory = torch.cat(parts, 1)
        if self.positions:
            places = torch.arange(memory.shape[1], device=memory.device)
            # A grid that training has thinned says where its tokens were.
            if "places" in features:
                kept, whole = features["places"], self.grid_tokens
                rest = places[kept.shape[1] :] + (whole - kept.shape[1])
                places = torch.cat([kept, rest.expand(len(kept), -1)], 1)
            memory = memory + sinusoids(places, self.width)
        memory = self.encoder(memory)
        if self.pointer is None:
            return self.decoder.read(memory)
        context["word_inputs"] = memory[:, -self.seen :]
        context["word_keys"] = self.pointer.key(context["word_inputs"])
        if isinstance(self.words, ConceptInput):
            context["word_favour"] = self.words.favour(sight["words"], sight["scores"])
        return context | self.decoder.read(memory)

    def start(self, context: Tensors, photos: int) -> Tensors:
        """The state of one beam a photo, before its first token."""
        position = torch.zeros(photos, 1, dtype=torch.int64, device=self.bias.device)
        return {"position": position} | self.decoder.start(context)

    def forward(self, tokens: Tensor, positions: Tensor, context: Tensors) -> Tensor:
        """Logits [photos, length, tokens] after each of `tokens` [photos, length]. A row holds
        the photo's captions end to end, so that they share one pass over its features."""
        x = self._read(tokens, context)
        if self.training and self.token_dropout:
            x = x * (torch.rand(*tokens.shape, 1, device=x.device) >= self.token_dropout)
        x, _, _ = self.decoder(x.unsqueeze(1), positions.unsqueeze(1), context)
        return self._write(x.squeeze(1), context)[0]

    def step(self, tokens: Tensor, context: Tensors, state: Tensors) -> tuple[Tensors, Tensors]:
        """After `tokens` [photos, beams]: the new state, and by photo and beam the next token's
        `scores` (log probabilities), the `attention` to memory and what would be `copied`."""
        x = self._read(tokens, context).unsqueeze(2)
        x, after, attention = self.decoder(x, state["position"].unsqueeze(2), context, state)
        logits, copied = self._write(x.squeeze(2), context)
        outputs = {"scores": logits.float().log_softmax(-1), "attention": attention.float()}
        if copied is not None:
            outputs["copied"] = torch.where(copied, context["word_tokens"].unsqueeze(1), -1)
        return {"position": state["position"] + 1} | after, outputs

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.widen(self.embedding(tokens.clamp(max=self.size)) * self.width**0.5)

    def _read(self, tokens: Tensor, context: Tensors) -> Tensor:
        """Tokens [photos, n] as vectors. A seen word brings what the encoder made of it."""
        x = self._embed(tokens)
        if self.pointer is None:
            return x
        is_word = tokens.unsqueeze(-1) == context["word_tokens"].unsqueeze(1)
        return x + is_word.to(x.dtype) @ context["word_inputs"]

    def _write(self, x: Tensor, context: Tensors) -> tuple[Tensor, Tensor | None]:
        table, bias = self.embedding.weight[:-1], self.bias + self.banned
        if self.pointer is None:
            return F.linear(self.narrow(x), table, bias), None
        table, bias = F.pad(table, (0, 0, 0, self.seen)), F.pad(bias, (0, self.seen), value=NEVER)
        return self.pointer(x, F.linear(self.narrow(x), table, bias), context)
