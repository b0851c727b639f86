"""A model on this machine as a generator."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from random import Random

import torch

from factloom.console import duration
from factloom.errors import UserError
from factloom.model.caches import CausalCache
from factloom.model.devices import find_device, has_bf16, total_memory
from factloom.model.encoding import shared_length
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model
from factloom.model.prompts import question_prompt
from factloom.model.shared_prefix import RowsAfterPrefix
from factloom.model.speed import Speed

_MOST_ROWS = 64
_MEMORY_SHARE = 0.35
"""For the rows' keys and values, if every row ran to its limit."""
_LIKELIEST = 40
_USUAL_SHARE_OF_LIMIT = 0.6
_PLAIN_TURN_END = "\n\n"


@dataclass
class _Row:
    place: int
    request: Request
    prompt: list[int]
    limit: int
    written: list[int] = field(default_factory=list)

    def draw(self, logits: torch.Tensor) -> int:
        """By the row's own seed, so that its reply does not depend on its neighbours."""
        if not self.request.temperature:
            return int(logits.argmax())
        top = logits.topk(min(_LIKELIEST, len(logits)))
        chances = (top.values / self.request.temperature).softmax(-1).tolist()
        rng = Random(f"{self.request.seed}/{len(self.written)}")
        return int(rng.choices(top.indices.tolist(), chances)[0])


class LocalGenerator(TextGenerator):
    def __init__(self, description: str) -> None:
        self._source, self._device = open_model(description), find_device()
        self._tokenizer = self._source.tokenizer
        if self._tokenizer.feeds_an_encoder:
            raise UserError(f"{description} is not a causal model. Choose one that chats.")
        self.name, self.identity = description, self._source.revision
        self._dtype = torch.bfloat16 if has_bf16(self._device) else torch.float32

    @cached_property
    def _model(self) -> LanguageModel:
        return self._source.load(self._device, self._dtype)

    def tokens_a_second(self, replies: int, operations_per_second: float) -> float:
        rows = min(replies, _MOST_ROWS)
        speed = Speed(self._source.weights, self._device, operations_per_second)
        return rows / speed.decoding(rows, 1)

    def release(self) -> None:
        vars(self).pop("_model", None)
        gc.collect()

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        groups: dict[tuple[str, ...], list[_Row]] = {}
        for place, request in enumerate(requests):
            prompt = self._prompt(request.turns)
            if (room := self._tokenizer.context_length - len(prompt)) > 0:
                row = _Row(place, request, prompt, min(request.most_tokens, room))
                groups.setdefault(request.turns[:-1], []).append(row)
            else:
                yield {place: Reply(failure=f"The request is longer than {self.name} can read.")}
        for opening, rows in groups.items():
            if self._model.attends_by_text:
                yield from self._in_batches(self._prefix(opening), rows)
            else:
                yield from chain.from_iterable(map(self._alone, rows))

    def cost(self, requests: Sequence[Request]) -> str:
        tokens = sum(
            len(self._prefix(opening)) for opening in {each.turns[:-1] for each in requests}
        )
        tokens += sum(len(self._tokenizer.tokens(each.turns[-1])) for each in requests)
        tokens += round(_USUAL_SHARE_OF_LIMIT * sum(each.most_tokens for each in requests))
        rows = torch.zeros(min(len(requests), _MOST_ROWS), 1, dtype=torch.long, device=self._device)
        for _ in range(2):  # The first pass also pays for setting up.
            started = time.perf_counter()
            with torch.no_grad():
                self._model.network(input_ids=rows, use_cache=False).logits.sum().item()
        return f"roughly {duration(tokens * (time.perf_counter() - started) / len(rows))}"

    def _prompt(self, turns: Sequence[str]) -> list[int]:
        if self._tokenizer.chat:
            return self._tokenizer.chat.prompt(turns)
        shown = zip(turns[:-1:2], turns[1::2], strict=True)
        earlier = "".join(f"{question_prompt(q)} {answer}{_PLAIN_TURN_END}" for q, answer in shown)
        return self._tokenizer.prompt(earlier + question_prompt(turns[-1]))

    def _prefix(self, opening: tuple[str, ...]) -> list[int]:
        """What every request with these earlier turns begins with, less a token that may merge."""
        prompts = [self._prompt([*opening, last]) for last in "ab"]
        return prompts[0][: max(0, shared_length(prompts) - 1)]

    def _in_batches(self, prefix: list[int], rows: list[_Row]) -> Iterator[dict[int, Reply]]:
        start = shared_length([prefix, *(row.prompt[:-1] for row in rows)])
        shared = RowsAfterPrefix(self._model, start) if start else None
        if shared:
            shared.read([prefix[:start]])
        config = self._source.config.get_text_config()
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        a_token = 2 * self._source.layers * self._source.width * heads / config.num_attention_heads
        tokens = _MEMORY_SHARE * total_memory(self._device) / (a_token * self._dtype.itemsize)
        rows = sorted(rows, key=lambda row: len(row.prompt) + row.limit, reverse=True)
        while rows:
            count = max(
                1, min(_MOST_ROWS, int(tokens / (len(rows[0].prompt) - start + rows[0].limit)))
            )
            batch, rows = rows[:count], rows[count:]
            room = max(len(row.prompt) for row in batch) - start + max(row.limit for row in batch)
            cache = RowsAfterPrefix(self._model, room, shared)
            logits = cache.begin([row.prompt[start:] for row in batch])
            yield from self._finish(batch, logits, cache.read, cache.drop)

    def _alone(self, row: _Row) -> Iterator[dict[int, Reply]]:
        cache = CausalCache(self._model)

        def read(_new: object = None) -> torch.Tensor:
            return cache.logits([row.prompt + row.written])

        return self._finish([row], read(), read, drop=lambda _: None)

    def _finish(
        self,
        rows: list[_Row],
        logits: torch.Tensor,
        read: Callable[[list[list[int]]], torch.Tensor],
        drop: Callable[[int], None],
    ) -> Iterator[dict[int, Reply]]:
        """Each reply is handed over as it ends, since a whole batch may take half an hour."""
        while True:
            for place in reversed(range(len(rows))):
                if reply := self._extend(rows[place], logits[place]):
                    yield {rows[place].place: reply}
                    rows[place] = rows[-1]
                    rows.pop()
                    drop(place)
            if not rows:
                return
            logits = read([row.written[-1:] for row in rows])

    def _extend(self, row: _Row, logits: torch.Tensor) -> Reply | None:
        """Write one token, and return the reply if that ends it."""
        if (token := row.draw(logits)) in self._tokenizer.stops:
            return Reply(self._tokenizer.text(row.written).strip())
        row.written.append(token)
        # A model with no template ends a turn as the turns before it ended.
        follows_examples = len(row.request.turns) > 1 and not self._tokenizer.chat
        if follows_examples and _PLAIN_TURN_END in self._tokenizer.text(row.written[-2:]):
            return Reply(self._tokenizer.text(row.written).partition(_PLAIN_TURN_END)[0].strip())
        if len(row.written) >= row.limit:
            return Reply(self._tokenizer.text(row.written).strip(), cut=True)
        return None
