"""The REST API. The body of a request is the photo's bytes, and the options are in the query."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field

from limner.data.photos import Photo
from limner.inference.captioner import Captioner
from limner.inference.results import Alternative, Caption, Explanation, Region
from limner.outputs.thumbnail import thumbnail_url
from limner.serve.batching import Batcher

MAX_BEAM_SIZE = 16
PREVIEW_SIZE = 960

Model = Annotated[str | None, Query(description="A name from /api/models. Default: the first")]
BeamSize = Annotated[int, Query(ge=1, le=MAX_BEAM_SIZE, description="1 is greedy search")]
Top = Annotated[int, Query(ge=1, le=MAX_BEAM_SIZE, description="Captions, alternatives included")]
Prefix = Annotated[str, Query(max_length=200, description="Text to put before the caption")]
Preview = Annotated[bool, Query(description="Add a small upright JPEG that any browser can show")]
_PHOTO_BODY = {
    "requestBody": {
        "required": True,
        "description": "The photo's bytes. The format is read from them, not from the header",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class ModelInfo(BaseModel):
    name: str
    lang: str


class Captioned(BaseModel):
    text: str
    confidence: float = Field(description="From 0 to 1")
    lang: str
    model: str
    words: Sequence[str] = Field(description="The words seen in the photo, the surest first")
    alternatives: Sequence[Alternative]


class Word(BaseModel):
    text: str
    start: int = Field(description="Its offset in the caption, in code points")
    copied: bool = Field(description="Whether it was taken from the words seen")
    attention: list[list[float]] = Field(description="Rows over the upright photo, from 0 to 1")


class Explained(Captioned):
    explanation: list[Word]
    regions: Sequence[Region]
    preview: str | None = Field(description="A data URL, if asked for")


def rest_routes(captioners: Mapping[str, Captioner], batcher: Batcher) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["REST"])

    async def chosen(model: Model = None) -> Captioner:
        if model is None:
            return next(iter(captioners.values()))
        if model not in captioners:
            raise HTTPException(404, f"no such model. This server has: {', '.join(captioners)}")
        return captioners[model]

    @router.get("/models")
    async def models() -> list[ModelInfo]:
        """The models on offer. The first is the default."""
        return [ModelInfo(name=name, lang=each.lang) for name, each in captioners.items()]

    @router.post("/caption", openapi_extra=_PHOTO_BODY)
    async def caption(
        request: Request,
        captioner: Annotated[Captioner, Depends(chosen)],
        beam_size: BeamSize = 3,
        top: Top = 1,
        prefix: Prefix = "",
    ) -> Captioned:
        """Caption one photo."""
        photo = await _uploaded(request)
        result = await batcher.submit(
            captioner.caption_batch, photo, beam_size=beam_size, top=top, prefix=prefix
        )
        return Captioned(**_fields(result, captioner))

    @router.post("/explain", openapi_extra=_PHOTO_BODY)
    async def explain(
        request: Request,
        captioner: Annotated[Captioner, Depends(chosen)],
        beam_size: BeamSize = 3,
        top: Top = 1,
        preview: Preview = False,
    ) -> Explained:
        """Caption one photo, and say where the model looked for each word."""
        photo = await _uploaded(request)
        result: Explanation = await batcher.submit(
            captioner.explain_batch, photo, beam_size=beam_size, top=top
        )
        words = [
            Word(
                text=word.text,
                start=word.start,
                copied=word.copied,
                attention=word.attention.astype(float).round(3).tolist(),
            )
            for word in result.words
        ]
        return Explained(
            **_fields(result.caption, captioner),
            explanation=words,
            regions=result.regions,
            preview=await batcher.submit(_previews, photo) if preview else None,
        )

    return router


async def _uploaded(request: Request) -> Photo:
    if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
        raise HTTPException(
            415, "send the photo's bytes as the whole body, as curl --data-binary @photo.jpg does"
        )
    return Photo.of(await request.body(), name="photo")


def _fields(caption: Caption, captioner: Captioner) -> dict[str, Any]:
    names = ("text", "confidence", "lang", "words", "alternatives")
    return {"model": captioner.name} | {name: getattr(caption, name) for name in names}


def _previews(photos: Sequence[Photo]) -> list[str]:
    """Browsers show no RAW and little HEIC, and the attention must lie on what the model saw."""
    return [thumbnail_url(photo, PREVIEW_SIZE, quality=85) for photo in photos]
