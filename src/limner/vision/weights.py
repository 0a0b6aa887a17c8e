"""Getting a SigLIP model's files, and of its weights only the tower that is needed."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from limner.errors import LimnerError
from limner.progress import log, progress_bar
from limner.runtime.storage import cache_path, made_once
from limner.vision.settings import Backbone

WEIGHTS = "model.safetensors"


def weights_identity(source: str, revision: str | None) -> list[Any]:
    """What tells one version of a model from another. A folder has no revision, but has dates."""
    if Path(source).is_dir():
        files = sorted(Path(source).resolve().glob("*.safetensors"))
        return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return [source, revision]


def model_file(source: str, revision: str | None, name: str) -> Path:
    """A file of a folder or of a hub model. A pinned one needs the network only once."""
    if Path(source).is_dir():
        return Path(source, name)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name, revision=revision))
    except Exception as error:  # The hub client and its HTTP library share no base class.
        raise _unreachable(source, error) from error


def pinned(name: str) -> tuple[str, str | None]:
    """A folder's full path, or a hub id with its present revision."""
    if Path(name).is_dir():
        return str(Path(name).resolve()), None
    return name, model_file(name, None, "config.json").parent.name


def open_tower(backbone: Backbone, tower: str) -> Any:
    """An open safetensors file that has every tensor whose name starts with `tower`."""
    if Path(backbone.id).is_dir():
        return safe_open(Path(backbone.id, WEIGHTS), "np")
    from huggingface_hub import try_to_load_from_cache

    whole = try_to_load_from_cache(backbone.id, WEIGHTS, revision=backbone.revision)
    if isinstance(whole, str):
        return safe_open(whole, "np")
    path = cache_path("towers", backbone.id, backbone.revision, tower).with_suffix(".safetensors")
    if path.exists():
        try:
            return safe_open(path, "np")
        except SafetensorError:
            log.warning("%s is damaged, and is fetched again", path)
            path.unlink(missing_ok=True)
    return safe_open(made_once(path, lambda aside: _download(backbone, tower, aside)), "np")


def _download(backbone: Backbone, tower: str, path: Path) -> None:
    """Copy one tower's bytes out of the hub's file. The vision tower is a quarter of it."""
    (length,) = struct.unpack("<Q", b"".join(_read(backbone, 0, 8)))
    header = json.loads(b"".join(_read(backbone, 8, 8 + length)))
    names = [name for name in header if name.startswith(tower)]
    spans: list[list[int]] = []
    kept, size = {}, 0
    for name in sorted(names, key=lambda name: header[name]["data_offsets"]):
        start, end = header[name]["data_offsets"]
        kept[name] = header[name] | {"data_offsets": [size, size + end - start]}
        size += end - start
        if spans and spans[-1][1] == start:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    text = json.dumps(kept).encode()
    text += b" " * (-len(text) % 8)
    log.info("Downloading %d MB of %s. This happens once.", size // 10**6, backbone.id)
    with (
        path.open("wb") as file,
        progress_bar("Downloading", total=size, unit="B", unit_scale=True) as bar,
    ):
        file.write(struct.pack("<Q", len(text)) + text)
        for start, end in spans:
            for chunk in _read(backbone, 8 + length + start, 8 + length + end):
                bar.update(file.write(chunk))


def _read(backbone: Backbone, start: int, end: int) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    try:
        with get_session().stream(
            "GET",
            hf_hub_url(backbone.id, WEIGHTS, revision=backbone.revision),
            headers=build_hf_headers() | {"Range": f"bytes={start}-{end - 1}"},
            timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
            follow_redirects=True,
        ) as response:
            response.raise_for_status()
            # A mirror that ignores ranges answers 200, with the file from its first byte.
            position = start if response.status_code == 206 else 0
            for chunk in response.iter_bytes(1 << 20):
                yield chunk[max(start - position, 0) : end - position]
                position += len(chunk)
                if position >= end:
                    return
        raise EOFError("the file ended early")
    except Exception as error:
        raise _unreachable(backbone.id, error) from error


def _unreachable(source: str, error: Exception) -> LimnerError:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return LimnerError(
        f"cannot download {source} from the Hugging Face hub ({cause}). "
        "The first run needs the network; later runs do not."
    )
