"""Questions with their answer in the prompt, so that the model learns to use what search finds.

The run's own questions are soon known by heart, and then teach nothing about reading. So every
other one is an invented lesson, which the model meets only once and has to read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from factloom.material.items import Item
from factloom.methods.recitals import lesson_items

_LONGEST_BYTES = 400
_OTHER_PASSAGES = (1, 2)


@dataclass(frozen=True, slots=True)
class Reading:
    asked: Item


class Readings:
    def __init__(self, questions: Sequence[Item], seed: str) -> None:
        """`questions` are those that the stage trains on."""
        own = [each for each in questions if 0 < len(each.source.encode()) <= _LONGEST_BYTES]
        lessons = list(lesson_items())
        Random(f"{seed}/own").shuffle(own)
        Random(f"{seed}/invented").shuffle(lessons)
        self._pools = [own, lessons] if own else [lessons]

    def take(self, start: int, count: int) -> list[Reading]:
        places = (divmod(number, len(self._pools)) for number in range(start, start + count))
        return [Reading(self._pools[pool][n % len(self._pools[pool])]) for n, pool in places]

    def passages(self, asked: Item, rng: Random) -> str:
        """Its source among others, since search also finds passages that are beside the point."""
        others = (rng.choice(rng.choice(self._pools)) for _ in range(rng.randint(*_OTHER_PASSAGES)))
        found = list(dict.fromkeys(each.source for each in (asked, *others)))
        rng.shuffle(found)
        return rng.choice((" ", "\n\n")).join(found)
