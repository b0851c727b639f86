"""The server's routes: OpenAI's two, and a page that uses them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from factloom.answer.answer import Answer
from factloom.errors import UserError
from factloom.models.encoding import Codec, encode_question
from factloom.models.prompts import PromptFormat
from factloom.run.records import Mode
from factloom.serving.batching import Batcher, Busy
from factloom.serving.completions import Completion, read_request

LARGEST_BODY = 256 * 1024
_PAGE = Path(__file__).parent / "page"
_PAGE_FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Served:
    name: str
    mode: Mode
    answer_all: Callable[[Sequence[str]], list[Answer]]
    codec: Codec
    """Not the model's own: a tokenizer cannot work on two threads at once."""
    prompt_format: PromptFormat


def make_app(served: Served, key: str | None, is_own_name: Callable[[str], bool]) -> FastAPI:
    """`is_own_name` says which names a request may address the server by."""

    async def admit(request: Request) -> None:
        if not is_own_name(request.url.hostname or ""):
            raise HTTPException(403, "Without a key, this server answers only to localhost.")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = secrets.compare_digest(given.encode("latin-1"), (key or "").encode())
        if key and not (matches and scheme.lower() == "bearer"):
            message = "The key is wrong or missing. Send it as Authorization: Bearer KEY."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    app = FastAPI(openapi_url=None)
    app.include_router(_openai_routes(served), prefix="/v1", dependencies=[Depends(admit)])
    for path in _PAGE_FILES:
        app.get(path)(_page_file)
    for kind in (HTTPException, UserError, Busy, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _openai_routes(served: Served) -> APIRouter:
    router, batcher, codec = APIRouter(), Batcher(served.answer_all), served.codec
    card = {"id": served.name, "object": "model", "created": int(time.time())}
    card |= {"owned_by": "factloom", "mode": served.mode}

    @router.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @router.get("/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        if name != served.name:
            raise HTTPException(404, f'The only model here is "{served.name}".')
        return card

    @router.post("/chat/completions")
    async def complete(request: Request) -> Response:
        asked = read_request(await _body(request))
        prompt = encode_question(codec, served.prompt_format, asked.question)
        answer = await _unless_hung_up(request, asyncio.create_task(batcher.answer(asked.question)))
        tokens = codec.tokens(answer.text)
        kept = tokens[: asked.max_completion_tokens or asked.max_tokens]
        content = answer.text if kept == tokens else codec.text(kept)
        completion = Completion(served.name, answer, content, len(prompt), len(kept))
        if not asked.stream:
            return JSONResponse(completion.whole())
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        events = completion.events(with_usage=with_usage)
        return StreamingResponse(events, media_type="text/event-stream")

    return router


async def _page_file(request: Request) -> FileResponse:
    return FileResponse(_PAGE / _PAGE_FILES[request.scope["path"]], headers=_PAGE_HEADERS)


async def _body(request: Request) -> bytes:
    """Refuse a large one as soon as that is known, whether or not its length was announced."""
    too_large = HTTPException(413, f"A request may have {LARGEST_BODY:,} bytes at the most.")
    if int(request.headers.get("Content-Length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > LARGEST_BODY:
            raise too_large
    return bytes(body)


async def _unless_hung_up(request: Request, answering: asyncio.Task[Answer]) -> Answer:
    # Once the body is read, the only message left to come is that the client has gone.
    gone = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answering, gone], return_when=asyncio.FIRST_COMPLETED)
        if not answering.done():
            raise ClientDisconnect
        return answering.result()
    finally:
        answering.cancel()
        gone.cancel()


async def _explain(_request: Request, error: Exception) -> JSONResponse:
    """Every error takes OpenAI's form."""
    match error:
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case UserError() | ClientDisconnect():
            status, message, headers = 400, str(error), None
        case Busy():
            status, message, headers = 429, "Too many questions are waiting.", {"Retry-After": "1"}
        case _:
            status, message, headers = 500, "The server failed. Its log has the cause.", None
    kind = "server_error" if status == 500 else "invalid_request_error"
    body = {"message": message, "type": kind, "param": None, "code": None}
    return JSONResponse({"error": body}, status, headers)
