"""`limner serve`: the web page and the APIs."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from limner.cli.options import Device


def serve(
    model: Annotated[
        list[str] | None,
        Option(
            metavar="MODEL",
            help="A model to offer; repeat it for several. Default: the shipped ones.",
        ),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    key: Annotated[
        str | None,
        Option(envvar="LIMNER_API_KEY", help="Clients must send it as a bearer token."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Start a web page, a REST API and an OpenAI-style API."""
    from limner.errors import require_extra

    require_extra("serve", "The server", "fastapi", "fastapi_offline", "uvicorn")

    import limner
    from limner.model.folder import shipped_models
    from limner.progress import log
    from limner.serve.app import create_app
    from limner.serve.listening import listen, server_for, url_of

    # The port comes first, so that a wrong address is found before the models load.
    with listen(host, port, key) as listener, suppress(KeyboardInterrupt):
        names = model or sorted(shipped_models(), key=lambda name: name != "en")
        captioners = [limner.load(name, device=device) for name in dict.fromkeys(names)]
        server = server_for(create_app(captioners, key=key))
        offered = ", ".join(captioner.name for captioner in captioners)
        log.info("Serving %s at %s (Ctrl+C stops it)", offered, url_of(listener))
        server.run([listener])
