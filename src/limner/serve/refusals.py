"""Errors as responses. They have OpenAI's shape on every route, so that its clients show them."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from limner.data.photos import PhotoTooLarge
from limner.errors import PhotoError, UsageError

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Cause(BaseModel):
    message: str
    type: str
    code: int


class Refusal(BaseModel):
    error: Cause


RESPONSES: dict[int | str, dict] = {
    413: {"model": Refusal, "description": "The body or the photo is past its limit"},
    415: {"model": Refusal, "description": "The bytes are not a readable photo"},
    503: {"model": Refusal, "description": "The queue is full: try again"},
    "4XX": {"model": Refusal, "description": "A wrong request, key, origin or model"},
}


def refusal(error: HTTPException) -> JSONResponse:
    status = error.status_code
    kind = "server_error" if status >= 500 else "invalid_request_error"
    # A message may quote the request, and JSON can carry half of a surrogate pair.
    message = error.detail.encode(errors="replace").decode()
    body = Refusal(error=Cause(message=message, type=kind, code=status))
    return JSONResponse(body.model_dump(), status, error.headers or _HEADERS.get(status))


def answer_errors(app: FastAPI) -> None:
    """Make `app` answer each fault of a request with its status and cause."""
    for kind in (HTTPException, RequestValidationError, PhotoError, UsageError, ClientDisconnect):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> JSONResponse:
    # Raised through a future, an error and the frames that hold the photo refer to each other,
    # and would wait for the garbage collector.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    if isinstance(error, HTTPException):
        return refusal(error)
    if isinstance(error, PhotoError):
        status = 413 if isinstance(error, PhotoTooLarge) else 415
        return refusal(HTTPException(status, str(error)))
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would echo the input, which here is a whole photo.
        first = error.errors()[0]
        return refusal(HTTPException(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"))
    return refusal(HTTPException(400, str(error)))
