"""The server's routes: OpenAI's, those that tell of the documents, and a page that uses them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from factloom.answer.answer import Answer
from factloom.answer.server.batching import Batcher, Busy
from factloom.answer.server.catalogue import Catalogue
from factloom.answer.server.completions import ChatRequest, TextRequest
from factloom.answer.server.protocol import ApiRequest, Reply
from factloom.answer.server.responses import ResponseRequest
from factloom.errors import UserError
from factloom.model.encoding import Tokenizer, encode_question
from factloom.model.prompts import PromptFormat
from factloom.run.records import Mode

LARGEST_BODY = 256 * 1024
_PAGE = Path(__file__).parent / "page"
_PAGE_FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Served:
    name: str
    mode: Mode
    answer_all: Callable[[Sequence[str]], list[Answer]]
    standing_alone: Callable[[str, Sequence[tuple[str, str]]], str]
    tokenizer: Tokenizer
    prompt_format: PromptFormat
    catalogue: Catalogue


def make_app(served: Served, key: str | None, is_own_name: Callable[[str], bool]) -> FastAPI:
    """`is_own_name` says which names a request may address the server by."""

    async def admit(request: Request) -> None:
        if not is_own_name(request.url.hostname or ""):
            raise HTTPException(403, "Without a key, this server answers only to localhost.")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = secrets.compare_digest(given.encode("latin-1"), (key or "").encode())
        if key and not (matches and scheme.lower() == "bearer"):
            fault = "wrong" if given and not matches else "missing"
            message = f"The key is {fault}. Send this server's key as Authorization: Bearer KEY."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    app, batcher = FastAPI(openapi_url=None), Batcher(served.answer_all)
    for routes in (_openai_routes(served, batcher), _catalogue_routes(served.catalogue, batcher)):
        app.include_router(routes, prefix="/v1", dependencies=[Depends(admit)])
    for path in _PAGE_FILES:
        app.get(path)(_page_file)
    for kind in (HTTPException, UserError, Busy, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _openai_routes(served: Served, batcher: Batcher) -> APIRouter:
    router, tokenizer = APIRouter(), served.tokenizer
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

    async def respond(kind: type[ApiRequest], request: Request) -> Response:
        asked = kind.read(await _body(request))
        question = served.standing_alone(asked.question, asked.earlier)
        prompt = encode_question(tokenizer, served.prompt_format, question)
        answer = await _unless_hung_up(request, asyncio.create_task(batcher.answer(question)))
        tokens = tokenizer.tokens(answer.text)
        kept = tokens[: asked.most_tokens]
        text = answer.text if kept == tokens else tokenizer.text(kept)
        reply = Reply(served.name, question, answer, text, len(prompt), len(kept))
        if asked.stream:
            return StreamingResponse(asked.events(reply), media_type="text/event-stream")
        return JSONResponse(asked.whole(reply))

    router.post("/chat/completions")(partial(respond, ChatRequest))
    router.post("/completions")(partial(respond, TextRequest))
    router.post("/responses")(partial(respond, ResponseRequest))
    return router


def _catalogue_routes(catalogue: Catalogue, batcher: Batcher) -> APIRouter:
    router, choosing = APIRouter(), asyncio.Lock()
    chosen: list[str] = []

    @router.get("/documents")
    async def documents() -> Response:
        listed = [{"id": each.id, "title": each.title} for each in catalogue.documents.values()]
        return JSONResponse({"object": "list", "data": listed})

    @router.get("/document")
    async def document(request: Request) -> Response:
        # An id may hold "/" and "..", which a path would lose.
        if not (found := catalogue.documents.get(request.query_params.get("id"))):
            raise HTTPException(404, "This server has no such document.")
        return JSONResponse(asdict(found))

    @router.get("/questions")
    async def questions() -> dict[str, Any]:
        async with choosing:
            if not chosen:
                chosen.extend(await catalogue.questions_to_try(batcher.answer))
        return {"object": "list", "data": chosen}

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
