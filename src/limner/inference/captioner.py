"""`limner.load` and the Captioner: photos in, captions out."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from limner.data.photos import Photo, Source
from limner.data.walk import OnError, find_photos
from limner.errors import PhotoError, UsageError, blaming, require_extra
from limner.inference.engine import Engine
from limner.inference.explanation import explain
from limner.inference.results import Caption, Explanation
from limner.inference.writer import Draft, Writer, check_search
from limner.model.folder import find_model, read_model
from limner.runtime.devices import choose_device
from limner.runtime.parallel import map_batches
from limner.vision.encoder import Features, encode_photos, join
from limner.vision.opening import open_encoder


def load(
    model: str | os.PathLike[str] = "en",
    *,
    device: str = "auto",
    engine: str = "tuned",
    threads: int | None = None,
) -> "Captioner":
    """Open a shipped model, a model folder or a hub id.

    `tuned` is the fastest engine for the model and the device; `float32` is the PyTorch reference.
    `threads` limits the cores of the tuned CPU engine.
    """
    if engine not in ("tuned", "float32"):
        raise UsageError(f"there is no engine {engine!r}: use tuned or float32")
    if threads is not None and threads < 1:
        raise UsageError("threads must be at least 1")
    folder = find_model(model)
    name = model if isinstance(model, str) and not Path(model).is_dir() else folder.resolve().name
    return Captioner(folder, name, choose_device(device), engine == "float32", threads)


class Captioner:
    """A loaded model. Its methods may be called from several threads at once."""

    def __init__(
        self, folder: Path, name: str, device: str, exact: bool, threads: int | None
    ) -> None:
        model = read_model(folder)
        self.folder, self.name, self.lang, self.device = folder, name, model.config.lang, device
        self.settings = model.config.settings
        engine: Engine
        with blaming(folder):
            if model.graphs and device == "cpu" and not exact:
                from limner.inference.onnx_engine import OnnxEngine

                engine = OnnxEngine(model)
            else:
                require_extra("train", f"Running {name} in PyTorch", "torch")
                from limner.inference.torch_engine import TorchEngine
                from limner.model.network import Network

                engine = TorchEngine(Network(model).eval(), device, exact=exact or device == "cpu")
            self.writer = Writer(model, engine)
            graph = model.graphs.get("tower.onnx")
            self.encoders = [
                open_encoder(part, device, exact=exact, graph=graph, threads=threads)
                for part in self.settings.encoders
            ]

    @property
    def workers(self) -> int:
        """How many threads should call `caption_batch` at once to fill the machine."""
        return self.encoders[0].workers

    @property
    def batch_size(self) -> int:
        return self.encoders[0].batch_size

    def caption(
        self,
        photos: Any,
        *,
        beam_size: int = 3,
        top: int = 1,
        prefix: str = "",
        on_error: OnError | None = None,
    ) -> Iterator[Caption]:
        """Caption paths, folders, bytes and PIL images: lazily, in order, and batched inside.

        An unreadable photo raises PhotoError, unless `on_error` is there to take it.
        """
        found = caption_together(
            [self], photos, beam_size=beam_size, top=top, prefix=prefix, on_error=on_error
        )
        return (caption for (caption,) in found)

    def caption_batch(
        self, photos: Sequence[Photo], *, beam_size: int = 3, top: int = 1, prefix: str = ""
    ) -> list[Caption | PhotoError]:
        """Caption one batch on the calling thread."""
        return self._captions(photos, self._encode(photos), beam_size, top, prefix)

    def explain(self, photo: Source, *, beam_size: int = 3, top: int = 1) -> Explanation:
        """The caption, with where the model looked for each word and which words it copied."""
        (result,) = self.explain_batch([Photo.of(photo)], beam_size=beam_size, top=top)
        if isinstance(result, PhotoError):
            raise result
        return result

    def explain_batch(
        self, photos: Sequence[Photo], *, beam_size: int = 3, top: int = 1
    ) -> list[Explanation | PhotoError]:
        drafts = self._drafts(self._encode(photos), beam_size, top)
        return [
            draft
            if isinstance(draft, PhotoError)
            else explain(self.writer, draft, self.writer.caption(draft, photo, top))
            for photo, draft in zip(photos, drafts, strict=True)
        ]

    def _encode(self, photos: Sequence[Photo]) -> list[Features | PhotoError]:
        return join(encode_photos(encoder, photos) for encoder in self.encoders)

    def _captions(
        self,
        photos: Sequence[Photo],
        encoded: Sequence[Features | PhotoError],
        beam_size: int,
        top: int,
        prefix: str,
    ) -> list[Caption | PhotoError]:
        return [
            draft
            if isinstance(draft, PhotoError)
            else self.writer.caption(draft, photo, top, prefix)
            for photo, draft in zip(photos, self._drafts(encoded, beam_size, top), strict=True)
        ]

    def _drafts(
        self, encoded: Sequence[Features | PhotoError], beam_size: int, top: int
    ) -> list[Draft | PhotoError]:
        check_search(beam_size, top)
        features = [one for one in encoded if not isinstance(one, PhotoError)]
        drafts = iter(self.writer.draft(features, beam_size, top))
        return [one if isinstance(one, PhotoError) else next(drafts) for one in encoded]


def caption_together(
    captioners: Sequence[Captioner],
    photos: Any,
    *,
    beam_size: int = 3,
    top: int = 1,
    prefix: str = "",
    on_error: OnError | None = None,
) -> Iterator[tuple[Caption, ...]]:
    """Each photo's caption from every model. Models with the same encoder share one pass of it."""
    check_search(beam_size, top)
    if not captioners:
        raise UsageError("no model was given")
    encoders = {encoder for one in captioners for encoder in one.encoders}

    def work(batch: list[Photo]) -> list[tuple[Caption | PhotoError, ...]]:
        encoded = {encoder: encode_photos(encoder, batch) for encoder in encoders}
        columns = [
            one._captions(batch, join(encoded[e] for e in one.encoders), beam_size, top, prefix)
            for one in captioners
        ]
        return list(zip(*columns, strict=True))

    def results() -> Iterator[tuple[Caption, ...]]:
        found = find_photos(photos, on_error=on_error)
        for row in map_batches(work, found, captioners[0].batch_size, captioners[0].workers):
            failure = next((one for one in row if isinstance(one, PhotoError)), None)
            if failure is None:
                yield tuple(one for one in row if isinstance(one, Caption))
            elif on_error is None:
                raise failure
            else:
                on_error(failure)

    return results()
