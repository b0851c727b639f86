"""Where the server listens, and who may ask it."""

import ipaddress
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from threading import Thread

import uvicorn
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from factloom.answer.server.app import Served, make_app
from factloom.errors import UserError

KEY_VARIABLE = "FACTLOOM_SERVE_KEY"
_SECONDS_TO_FINISH = 10
# What containers call their host. No web site can own a name under .internal.
_CONTAINERS_HOST = ("host.docker.internal", "host.containers.internal")
_LOCAL_PAGES = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"


def read_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE)
    if key is not None and not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise UserError(
            f"{KEY_VARIABLE} is empty, or has a character that no client can send. Use ASCII "
            "letters and digits, or unset it."
        )
    return key


def listen(host: str, port: int) -> socket.socket:
    if not host:  # The system would take that for every address.
        raise UserError("--host is empty. Name an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}. Choose another --host or --port. "
            f"The cause: {error}"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _is_this_machine(name: str) -> bool:
    return is_loopback(name) or name in _CONTAINERS_HOST


def make_server(
    served: Served, listener: socket.socket, key: str | None, successors: Iterable[Served] = ()
) -> uvicorn.Server:
    """Its `run` takes the listener. Each of `successors` takes the requests that come after it."""
    # A web site can point its own name at 127.0.0.1, and so read the documents through a browser.
    private = is_loopback(listener.getsockname()[0]) and not key

    def app_for(each: Served) -> FastAPI:
        return make_app(each, key, lambda name: not private or _is_this_machine(name))

    def follow() -> None:
        for each in successors:
            app.app = app_for(each)

    app = CORSMiddleware(
        app_for(served),
        # With a key, a page that lacks it reads nothing. Without one, any web site could read all.
        allow_origins=["*"] if key else [],
        allow_origin_regex=_LOCAL_PAGES,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
    )
    Thread(target=follow, daemon=True).start()
    # A lifespan would hold on to the first run's model.
    config = uvicorn.Config(
        app, lifespan="off", log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    return uvicorn.Server(config)
