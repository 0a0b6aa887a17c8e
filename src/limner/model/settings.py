"""Every setting of a model and of its training. The defaults are the `default` preset.

A model folder records them all. A setting that is added later needs a default under which older
folders behave as they did.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from limner.errors import UsageError
from limner.vision.settings import Backbone, Detector, Section

Width = Annotated[int, Meta(ge=2, le=16384)]
Few = Annotated[int, Meta(ge=0, le=128)]
Several = Annotated[int, Meta(ge=1, le=128)]
Amount = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Rate = Annotated[float, Meta(ge=0)]


class InputSettings(Section, frozen=True):
    pooled: bool = True
    grid: bool = True
    objects: bool = False
    words: Few = 16
    """How many words seen in the photo go in: the detector's labels if there is a detector, or
    else the words that SigLIP ranks highest. 0 switches the word input off."""
    pointer: bool = True
    anchors: bool = False
    """Whether the pooled vector is drawn towards the training sentences. A run that has sentences
    without photos turns it on."""
    positions: bool = False
    """Whether sinusoidal positions are added to the encoder's tokens."""


class NetworkSettings(Section, frozen=True):
    decoder: Literal["transformer", "attention", "merge"] = "transformer"
    width: Width = 256
    embedding_width: Width | None = None
    """Of the word embeddings, if it is not the network's."""
    heads: Several = 4
    feedforward: Width = 1024
    encoder_layers: Few = 1
    decoder_layers: Several = 3
    norm: Literal["pre", "post"] = "pre"
    adaptive_span: bool = False
    word_encoder: Literal["lstm", "cnn", "bilstm"] = "lstm"
    """This and the next are of the merge decoder."""
    image_entry: Literal["merge", "inject", "both"] = "merge"
    dropout: Share = 0.1

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even, and a multiple of heads")


class TextSettings(Section, frozen=True):
    cleaning: Literal["sentences", "letters"] = "sentences"
    tokens: Literal["pieces", "words"] = "pieces"
    vocabulary: Positive = 4000
    caption_words: Amount = 4000
    """At most this many of the captions' words can be seen in a photo."""
    everyday_words: bool = True
    embeddings: str | None = None
    """A language model that gives the tokenizer and the first word embeddings."""
    embeddings_by_language: dict[str, str] = msgspec.field(default_factory=dict)
    """The same, for where `embeddings` is left out."""
    tokenizer: str | None = None
    """A model or a `tokenizers` file that gives the tokenizer alone."""
    glossary: dict[str, str] = msgspec.field(default_factory=dict)
    """Words with their English, which SigLIP reads in their place."""


class TrainingSettings(Section, frozen=True):
    epochs: Amount | None = None
    """Of cross-entropy. This and the batch size follow the size of the data if left out."""
    batch_size: Positive | None = None
    """In photos, each with all of its captions."""
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: Rate = 2e-3
    weight_decay: Rate = 0.1
    grid_dropout: Share = 0.2
    """The share of the grid's tokens that each step leaves out. Merged tokens are unlike each
    other, and can spare fewer than a plain grid's."""
    feature_dropout: Share = 0.0
    """Of the channels of the features and of the words' vectors, if above the network's own."""
    token_dropout: Share = 0.0
    """The share of a caption's tokens that the decoder is not shown, in cross-entropy."""
    word_hiding: Share = 0.25
    """How often a seen word is taken out of the vocabulary, so that the pointer must say it."""
    sentence_signal: Annotated[float, Meta(gt=0, le=1)] = 0.45
    """The cosine between an imagined photo and its sentences. The rest is noise."""
    sentence_neighbours: Positive = 48
    """An imagined photo's sentences are drawn from this many nearest ones."""
    stock_glossary: bool = True
    """Whether a new language starts with Limner's own glossary for it, if there is one."""
    self_critical_epochs: Amount = 0
    self_critical_rate: Rate = 1e-4
    self_critical_temperature: Annotated[float, Meta(ge=0.2, le=2)] = 0.5
    """Of the sampled captions. At 1, the stage narrows the vocabulary more."""
    bleu_reward: Rate = 3.0
    detail_reward: Rate = 5.0
    """The weights of these two beside CIDEr-D's 1, in self-critical training."""
    seed: Amount = 0


class SearchSettings(Section, frozen=True):
    length_power: Annotated[float, Meta(ge=0, le=4)] = 1.0
    """Finished captions are ranked by log probability over their length to this power."""


class Settings(Section, frozen=True):
    preset: str = "default"
    backbone: Backbone = Backbone()
    detector: Detector | None = None
    inputs: InputSettings = InputSettings()
    network: NetworkSettings = NetworkSettings()
    text: TextSettings = msgspec.field(default_factory=TextSettings)
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()

    @property
    def encoders(self) -> list[Backbone | Detector]:
        return [self.backbone, *([self.detector] if self.detector else [])]

    @property
    def exportable(self) -> bool:
        """Whether the model runs on the tuned CPU path, without PyTorch."""
        plain = self.backbone.is_siglip and not self.detector
        return plain and self.network.decoder == "transformer"

    def changed(self, changes: Mapping[str, Any], source: object = "settings") -> "Settings":
        """A copy with `changes`, given as tables like those of a TOML file."""
        tables = msgspec.to_builtins(self)
        for name, change in changes.items():
            nested = isinstance(change, Mapping) and isinstance(tables.get(name), dict)
            tables[name] = {**tables[name], **change} if nested else change
        try:
            return msgspec.convert(tables, Settings)
        except msgspec.ValidationError as error:
            raise UsageError(f"{source}: {str(error).replace('`$.', '`')}") from error
