"""A model on this machine as a generator."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from random import Random

import torch

from factloom.console import duration
from factloom.errors import UserError
from factloom.model.decoding import Row, decode, draw
from factloom.model.devices import find_device, has_bf16
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model
from factloom.model.prompts import question_prompt
from factloom.model.speed import Speed, training_rate

_USUAL_ROWS, _USUAL_SHARE_OF_LIMIT = 64, 0.6
_LIKELIEST = 40
_LEAST_TEMPERATURE = 1e-6
_PLAIN_TURN_END = "\n\n"


class LocalGenerator(TextGenerator):
    def __init__(self, description: str) -> None:
        self._source, self._device = open_model(description), find_device()
        self._tokenizer = self._source.tokenizer
        if self._tokenizer.feeds_an_encoder:
            raise UserError(f"{description} is not a causal model. Choose one that chats.")
        self.name, self.identity = description, self._source.revision

    @cached_property
    def _model(self) -> LanguageModel:
        dtype = torch.bfloat16 if has_bf16(self._device) else torch.float32
        return self._source.load(self._device, dtype)

    def release(self) -> None:
        vars(self).pop("_model", None)
        gc.collect()

    def tokens_a_second(self, replies: int, operations_per_second: float) -> float:
        rows = min(replies, _USUAL_ROWS)
        speed = Speed(self._source.weights, self._device, operations_per_second)
        return rows / speed.decoding(rows, 1)

    def cost(self, requests: Sequence[Request]) -> str:
        rate = training_rate(self._device)
        read = sum(len(self._tokenizer.tokens(each.turns[-1])) for each in requests)
        written = _USUAL_SHARE_OF_LIMIT * sum(each.most_tokens for each in requests)
        seconds = Speed(self._source.weights, self._device, rate).reading(read)
        return f"roughly {duration(seconds + written / self.tokens_a_second(len(requests), rate))}"

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Requests with the same earlier turns go together, so that those are read once."""
        groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for place, request in enumerate(requests):
            prompt = self._prompt(request.turns)
            if (room := self._tokenizer.context_length - len(prompt)) > 0:
                groups[request.turns[:-1]].append(
                    Row(place, prompt, min(request.most_tokens, room))
                )
            else:
                yield {place: Reply(failure=f"The request is longer than {self.name} can read.")}
        for earlier, rows in groups.items():
            # A model with no template ends a turn as the turns before it ended.
            ending = _PLAIN_TURN_END if earlier and not self._tokenizer.chat else None
            has_ended = partial(self._has_ended, ending)
            for row in decode(self._model, rows, partial(_sample, requests), has_ended):
                tokens = [token for token in row.written if token not in self._tokenizer.stops]
                text = self._tokenizer.text(tokens)
                text = text.partition(ending)[0] if ending else text
                yield {row.index: Reply(text.strip(), cut=not has_ended(row))}

    def _prompt(self, turns: Sequence[str]) -> list[int]:
        if self._tokenizer.chat:
            return self._tokenizer.chat.prompt(turns)
        shown = zip(turns[:-1:2], turns[1::2], strict=True)
        earlier = "".join(f"{question_prompt(q)} {answer}{_PLAIN_TURN_END}" for q, answer in shown)
        return self._tokenizer.prompt(earlier + question_prompt(turns[-1]))

    def _has_ended(self, ending: str | None, row: Row) -> bool:
        stopped = row.written[-1] in self._tokenizer.stops
        return stopped or bool(ending and ending in self._tokenizer.text(row.written[-2:]))


def _sample(requests: Sequence[Request], rows: Sequence[Row], logits: torch.Tensor) -> torch.Tensor:
    """Among the likeliest tokens, by each request's own seed and temperature."""
    top = logits.topk(min(_LIKELIEST, logits.shape[1]))
    temperatures = logits.new_tensor([[requests[row.index].temperature] for row in rows])
    chances = (top.values / temperatures.clamp_min(_LEAST_TEMPERATURE)).softmax(-1)
    shares = [Random(f"{requests[row.index].seed}/{len(row.written)}").random() for row in rows]
    return top.indices.gather(1, draw(chances, shares)[:, None] * (temperatures > 0))[:, 0]
