"""OpenAI's chat API, as far as captioning clients use it.

A captioner follows no instructions, so the prompt and every unknown field are ignored.
"""

import asyncio
import base64
import json
import secrets
import time
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, BeforeValidator, Field

from limner.data.photos import Photo
from limner.inference.captioner import Captioner
from limner.serve.batching import Batcher

MAX_IMAGES = 64
# Tokens are not counted, but some clients fail without the field.
_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class ImageUrl(BaseModel):
    url: str = Field(description="data:image/jpeg;base64,... Nothing is ever fetched")


class Part(BaseModel):
    image_url: Annotated[
        ImageUrl | None, BeforeValidator(lambda url: {"url": url} if isinstance(url, str) else url)
    ] = None


class Message(BaseModel):
    role: str = "user"
    content: Annotated[
        list[Part],
        Field(fail_fast=True),
        BeforeValidator(lambda parts: [] if isinstance(parts, str | None) else parts),
    ] = []


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    messages: list[Message] = Field(fail_fast=True)
    model: str | None = Field(None, description="Any name that is not served means the default")
    stream: bool | None = None
    stream_options: StreamOptions | None = None


def chat_routes(captioners: Mapping[str, Captioner], batcher: Batcher) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["OpenAI-style"])
    default = next(iter(captioners.values()))
    started = int(time.time())
    cards = {
        name: {"id": name, "object": "model", "created": started, "owned_by": "limner"}
        for name in captioners
    }

    @router.get("/models")
    async def list_models() -> dict[str, Any]:
        """The models on offer. The first is the default."""
        return {"object": "list", "data": list(cards.values())}

    @router.get("/models/{name:path}")
    async def retrieve_model(name: str) -> dict[str, Any]:
        """One of the models on offer."""
        if name not in cards:
            raise HTTPException(404, f"no such model. This server has: {', '.join(cards)}")
        return cards[name]

    @router.post("/chat/completions")
    async def complete(chat: Chat) -> Response:
        """Caption the images of the last user message that has any, one caption a line."""
        captioner = captioners.get(chat.model or "", default)
        captions = await asyncio.gather(
            *(batcher.submit(captioner.caption_batch, photo) for photo in _photos(chat)),
            # The request keeps its place in the queue until all of its photos have left it.
            return_exceptions=True,
        )
        lines = []
        for caption in captions:
            if isinstance(caption, BaseException):
                raise caption
            lines.append(caption.text)
        return _reply(chat, captioner.name, "\n".join(lines))

    return router


def _photos(chat: Chat) -> list[Photo]:
    for message in reversed(chat.messages):
        urls = [part.image_url.url for part in message.content if part.image_url]
        if len(urls) > MAX_IMAGES:
            raise HTTPException(413, f"a message may hold {MAX_IMAGES} images, not {len(urls)}")
        if urls and message.role == "user":
            return [_decoded(url, f"image {number}") for number, url in enumerate(urls, 1)]
    raise HTTPException(400, "Limner captions images: add an image_url part to a user message")


def _decoded(url: str, name: str) -> Photo:
    head, _, data = url.partition(",")
    if not (head.startswith("data:") and head.endswith("base64")):
        raise HTTPException(
            400, f"{name}: the server opens no URL or path. Send data:image/jpeg;base64,..."
        )
    try:
        return Photo.of(base64.b64decode(data + "=="), name=name)  # Some clients do not pad.
    except ValueError:
        raise HTTPException(400, f"{name}: the data is not base64") from None


def _reply(chat: Chat, model: str, text: str) -> Response:
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
    message = {"role": "assistant", "content": text}
    if not chat.stream:
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = {**head, "object": "chat.completion", "choices": [choice], "usage": _USAGE}
        return Response(json.dumps(body), media_type="application/json")
    # Beam search knows no word for sure before it ends, so the stream is whole when it starts.
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    if chat.stream_options and chat.stream_options.include_usage:
        chunks.append({"choices": [], "usage": _USAGE})
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    stream = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return Response(stream, media_type="text/event-stream")
