"""The model folder: JSON, safetensors and graphs without weights. Nothing in it is code."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from safetensors.numpy import load, save
from tokenizers import Tokenizer

from limner.atomic import written_aside
from limner.errors import LimnerError, blaming
from limner.model.settings import Settings
from limner.text.languages import base_language
from limner.text.lexicon import Lexicon
from limner.text.style import Style

FORMAT = 2
CONFIG, WEIGHTS, TOKENIZER, WORDS = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "words.json",
)
GRAPHS = ("tower.onnx", "encode.onnx", "step.onnx")
LANGUAGE = r"^[a-z]{2,3}(-[A-Za-z0-9]{1,8})*\Z"
_SHIPPED = Path(__file__).parents[1] / "shipped"


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    lang: Annotated[str, msgspec.Meta(pattern=LANGUAGE)]
    settings: Settings
    style: Style
    features: dict[str, tuple[int, ...]]
    """The shape of each feature of one photo."""
    data: str = ""
    """A hash of the datasets, whatever their split: it tells runs on the same data."""
    checksums: dict[str, str] = {}
    """SHA-256 of the folder's other files, which make sense only together."""


@dataclass
class Model:
    """A folder's contents."""

    config: Config
    lexicon: Lexicon
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    """Empty for a model that runs only in PyTorch."""


def same_language(model: Model | None, lang: str) -> Model | None:
    """`model` if it writes `lang`, of whatever region."""
    return model if model and base_language(model.config.lang) == base_language(lang) else None


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in _SHIPPED.glob(f"*/{CONFIG}"))


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model, a path or a hub id, in that order."""
    if name in shipped_models():
        return _SHIPPED / name
    if Path(name).is_dir():
        return Path(name)
    unknown = f"{name}: not a shipped model ({', '.join(shipped_models())}) or a folder"
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)):
        raise LimnerError(unknown)
    if Path(name).parent.is_dir():  # A mistyped local path is not sent to the hub.
        raise LimnerError(unknown)
    from huggingface_hub import snapshot_download

    try:
        files = [CONFIG, WEIGHTS, TOKENIZER, WORDS, *GRAPHS]
        return Path(snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub client and its HTTP library share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise LimnerError(f"{unknown}, and the hub did not give it ({cause})") from error


def read_model(folder: Path) -> Model:
    if not (folder / CONFIG).is_file():
        raise LimnerError(
            f"{folder}: not a model folder, as it has no {CONFIG}. "
            "If its training was cut short, finish it with --resume."
        )
    with blaming(folder / CONFIG):
        raw = json.loads((folder / CONFIG).read_bytes())
        check_format(raw, FORMAT)
        config = msgspec.convert(raw, Config)
    files = {}
    for name in (WEIGHTS, TOKENIZER, WORDS, *(GRAPHS if GRAPHS[0] in config.checksums else ())):
        if not (folder / name).is_file():
            raise LimnerError(f"{folder / name}: missing from the model folder")
        files[name] = (folder / name).read_bytes()
        if _checksum(files[name]) != config.checksums.get(name):
            raise LimnerError(
                f"{folder / name}: damaged, or does not belong to this model's other files "
                f"(its checksum is not the one in {CONFIG})"
            )
    with blaming(folder):
        tokenizer = Tokenizer.from_buffer(files.pop(TOKENIZER))
        lexicon = Lexicon(tokenizer, msgspec.json.decode(files.pop(WORDS), type=list[str]))
        return Model(config, lexicon, current_weights(load(files.pop(WEIGHTS))), files)


def check_format(raw: object, newest: int) -> None:
    """Before stored JSON is taken apart: a newer format may have fields that are unknown here."""
    version = raw.get("format") if isinstance(raw, dict) else None
    if not isinstance(version, int):
        raise ValueError("it has no format version, so it is not a Limner model's")
    if version > newest:
        raise ValueError(f"it has format {version}, and this Limner reads up to {newest}: upgrade")


def current_weights(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Stored weights of any format. Format 1 treats every word as taught."""
    if (table := weights.get("words.vectors.table")) is not None:
        weights.setdefault("words.untaught", np.zeros(len(table), np.float32))
    return weights


def write_model(model: Model, folder: Path, documents: Mapping[str, str]) -> None:
    """Write the files, with the config last: until it is there, the folder is not a model."""
    # Each checksummed JSON file is one line, so that git's line-ending conversion cannot alter it.
    files = {
        WEIGHTS: save(dict(model.weights)),
        TOKENIZER: model.lexicon.tokenizer.to_str().encode(),
        WORDS: msgspec.json.encode(model.lexicon.words),
        **model.graphs,
    }
    checksums = {name: _checksum(content) for name, content in files.items()}
    config = msgspec.structs.replace(model.config, format=FORMAT, checksums=checksums)
    files |= {name: text.encode() for name, text in documents.items()}
    text = json.dumps(
        msgspec.to_builtins(config, order="deterministic"), indent=1, ensure_ascii=False
    )
    files[CONFIG] = re.sub(r"\[[\d\s,.]+\]", lambda m: re.sub(r"\s", "", m[0]), text).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with written_aside(folder / name) as aside:
            aside.write_bytes(content)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
