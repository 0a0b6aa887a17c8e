"""The ASGI application: the routes, the page and the docs, behind the guard."""

import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from limner import __version__
from limner.errors import UsageError
from limner.inference.captioner import Captioner
from limner.outputs.lettering import FONTS
from limner.serve.batching import Batcher
from limner.serve.chat import chat_routes
from limner.serve.guard import Guard, Limits
from limner.serve.refusals import RESPONSES, answer_errors
from limner.serve.rest import rest_routes

PAGE = Path(__file__).with_name("page")


def create_app(
    captioners: Sequence[Captioner], *, key: str | None = None, limits: Limits | None = None
) -> FastAPI:
    """Serve `captioners`, the first by default. Without a `key`, only localhost is answered."""
    by_name = {captioner.name: captioner for captioner in captioners}
    if not captioners or len(by_name) < len(captioners):
        names = [captioner.name for captioner in captioners]
        raise UsageError(f"the server needs one or more models with distinct names, not {names}")
    # The models share the cores, so they share the threads.
    batcher = Batcher(
        workers=max(captioner.workers for captioner in captioners),
        batch_size=min(captioner.batch_size for captioner in captioners),
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        batcher.close()

    app = FastAPIOffline(
        title="Limner",
        summary="Captions for photos, made on this machine.",
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(Guard, key=key, limits=limits or Limits())
    answer_errors(app)
    # The guard checks the key. This only gives the docs their Authorize button.
    security = [Depends(HTTPBearer(auto_error=False))] if key else []
    for routes in (rest_routes, chat_routes):
        app.include_router(routes(by_name, batcher), responses=RESPONSES, dependencies=security)

    @app.get("/health", tags=["REST"])
    async def health() -> dict[str, str]:
        """Answers once the models are loaded, also under load, and needs no key."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    # Windows's registry may call scripts text/plain, and browsers run no such module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=PAGE))
    app.mount("/fonts", StaticFiles(directory=FONTS))
    return app
