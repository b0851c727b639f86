"""Something that replies to a request: a local model, or an OpenAI-compatible endpoint."""

import os
from dataclasses import dataclass
from typing import Protocol

import httpx
import torch

from factloom.errors import TrainingError, UserError
from factloom.models.cursors import CausalCursor
from factloom.models.devices import find_device
from factloom.models.encoding import encode_question
from factloom.models.language_model import LanguageModel
from factloom.models.loading import open_model
from factloom.models.prompts import PromptFormat

KEY_VARIABLE = "FACTLOOM_API_KEY"
_PATIENCE_SECONDS = 300


class Speaker(Protocol):
    @property
    def name(self) -> str:
        """Safe to store: it holds no secret."""

    def reply(self, request: str, most_tokens: int, seed: int | None) -> str:
        """Sample one reply at temperature 1 or, with no seed, give the likeliest."""


def open_speaker(description: str) -> Speaker:
    """Open a local model by name or folder, or an endpoint given as MODEL@URL."""
    if "://" not in description:
        source = open_model(description)
        if source.codec.feeds_an_encoder:
            raise UserError(f"{description} is not a causal model. Choose one that chats.")
        return _Local(description, source.load(find_device()))
    model, at, address = description.partition("@http")
    if not (model and at):
        raise UserError("An endpoint is given as MODEL@URL, such as mine@http://127.0.0.1:8000/v1.")
    try:
        return _Endpoint(model, httpx.URL(f"http{address}"))
    except httpx.InvalidURL as error:
        raise UserError(f"The address for {model} is not valid: {error}.") from None


@dataclass(frozen=True)
class _Local:
    name: str
    model: LanguageModel

    def reply(self, request: str, most_tokens: int, seed: int | None) -> str:
        codec = self.model.codec
        row = encode_question(codec, PromptFormat(), request)
        start, cursor = len(row), CausalCursor(self.model)
        generator = torch.Generator(self.model.device).manual_seed(seed or 0)
        while len(row) < min(start + most_tokens, codec.context_length):
            chances = cursor.logits([row])[0].softmax(-1)
            drawn = (
                chances.argmax() if seed is None else chances.multinomial(1, generator=generator)
            )
            if (token := int(drawn)) in codec.stops:
                break
            row.append(token)
        return codec.text(row[start:]).strip()


@dataclass(frozen=True)
class _Endpoint:
    model: str
    url: httpx.URL

    @property
    def name(self) -> str:
        return f"{self.model} at {self.url.netloc.decode()}"

    def reply(self, request: str, most_tokens: int, seed: int | None) -> str:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        messages = [{"role": "user", "content": request}]
        sampling = {"temperature": 0.0} if seed is None else {"temperature": 1.0, "seed": seed}
        sampling["max_tokens"] = most_tokens
        # Errors are told by kind alone, since their texts may quote the key.
        try:
            response = httpx.post(
                self.url.copy_with(path=f"{self.url.path.rstrip('/')}/chat/completions"),
                json={"model": self.model, "messages": messages, **sampling},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=_PATIENCE_SECONDS,
            )
        except httpx.HTTPError as error:
            raise TrainingError(f"{self.name} gave no reply ({type(error).__name__}).") from None
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "").strip()
        except (ValueError, LookupError, TypeError):
            raise TrainingError(
                f"{self.name} sent status {response.status_code} and no chat completion. "
                f"Check the address, the model's name and {KEY_VARIABLE}."
            ) from None
