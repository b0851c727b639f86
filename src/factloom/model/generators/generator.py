"""Something that replies to requests. No torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from factloom.errors import TrainingError

_USUAL_TOKENS_A_SECOND, _USUAL_AT_ONCE = 50, 8


@dataclass(frozen=True, slots=True)
class Request:
    turns: tuple[str, ...]
    """They alternate, and the user speaks first and last."""
    most_tokens: int
    temperature: float = 0.0
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    cut: bool = False
    """Whether it ran out of tokens before its end."""
    failure: str | None = None
    """Why there is no reply. Asking again may help."""


class TextGenerator(ABC):
    name: str
    """Safe to store: it holds no secret."""
    identity: str
    """Generators that have the same would give the same replies."""

    @abstractmethod
    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Yield replies by the place of their requests, a batch at a time, as they are made."""

    @abstractmethod
    def cost(self, requests: Sequence[Request]) -> str:
        """What these would cost, in a few words."""

    def version(self) -> str:
        """Whatever shows that another model now has this identity."""
        return ""

    def tokens_a_second(self, replies: int, operations_per_second: float) -> float:
        """Over all of so many replies. Of a service, only the usual speed is known."""
        return _USUAL_TOKENS_A_SECOND * min(replies, _USUAL_AT_ONCE)

    def release(self) -> None:  # noqa: B027 - most have nothing to free.
        """Free what it holds, until it is asked again."""

    def reply(self, request: str, most_tokens: int, seed: int | None) -> str:
        """Sample one reply at temperature 1 or, with no seed, give the likeliest."""
        (batch,) = self.replies(
            [Request((request,), most_tokens, float(seed is not None), seed or 0)]
        )
        if failure := batch[0].failure:
            raise TrainingError(failure)
        return batch[0].text
