"""What a run takes from the release that begins it, so that any later release can resume it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from limner.data.datasets import StrPath
from limner.data.records import Record
from limner.model.folder import Config, Model, find_model, read_model, shipped_models
from limner.model.settings import Settings
from limner.text.lexicon import Lexicon


class Outline(msgspec.Struct):
    """A model without its weights."""

    config: Config
    tokenizer: str
    words: list[str]


class Origin(msgspec.Struct):
    defaults: Settings = msgspec.field(default_factory=Settings)
    shipped: dict[str, Outline] = {}
    """The shipped model that the run started from. An upgrade may replace the model itself."""

    @classmethod
    def of_format_1(cls) -> "Origin":
        """Such checkpoints record none. They are all from release 0.1.0."""
        content = Path(__file__).with_name("origin-0.1.0.json").read_bytes()
        return msgspec.json.decode(content, type=cls)

    def base(self, name: StrPath) -> Model:
        """The model to start from. A run that is under way needs no weights of it."""
        if isinstance(name, str) and (outline := self.shipped.get(name)):
            lexicon = Lexicon(Tokenizer.from_str(outline.tokenizer), outline.words)
            return Model(outline.config, lexicon)
        model = read_model(find_model(name))
        if name in shipped_models():
            tokenizer, words = model.lexicon.tokenizer.to_str(), model.lexicon.words
            self.shipped[str(name)] = Outline(model.config, tokenizer, words)
        return model

    def fingerprint(self, config: Config, base: Model | None, records: Iterable[Record]) -> str:
        """Tells whether a checkpoint is this run's. Settings at their defaults do not count, so
        that a release which adds one can still resume the run."""
        usual = msgspec.to_builtins(self.defaults)
        changed = {
            name: {k: v for k, v in table.items() if v != (usual[name] or {}).get(k)}
            if isinstance(table, dict)
            else table
            for name, table in msgspec.to_builtins(config.settings).items()
            if table != usual[name]
        }
        digest = hashlib.sha256(
            msgspec.json.encode([changed, config.lang, base and base.config.checksums])
        )
        for record in records:
            digest.update(
                msgspec.json.encode([record.photo and record.photo.digest(), record.captions])
            )
        return digest.hexdigest()
