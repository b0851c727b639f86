"""Choose what each epoch repeats of the material that an earlier run taught."""

import math
from collections.abc import Callable
from random import Random

from factloom.material.items import Material, examples_in
from factloom.run.settings import Stage
from factloom.train.epochs import Entry, gather_entries

# The most that an epoch repeats: as a share of the earlier texts, and for each new text.
_OF_NEIGHBOURS, _OF_OTHERS = (0.5, 4), (0.25, 1)


class Rehearsal:
    """A new answer most often displaces those of its own document, so they come up more."""

    def __init__(
        self, stage: Stage, material: Material, fits: Callable[[str], bool], seed: str
    ) -> None:
        def pool(items: Material) -> list[Entry]:
            entries = [each for turns in gather_entries(stage, items, fits) for each in turns[0]]
            entries += examples_in(items, earlier=True) if stage.reads_examples else ()
            Random(f"{seed}/earlier").shuffle(entries)
            return entries

        changed = {each.doc_id for each in material if each.key and not each.earlier}
        earlier = [each for each in material if each.earlier]
        self._pools = [
            (pool([each for each in earlier if each.doc_id in changed]), *_OF_NEIGHBOURS),
            (pool([each for each in earlier if each.doc_id not in changed]), *_OF_OTHERS),
        ]

    def __len__(self) -> int:
        return sum(len(pool) for pool, _, _ in self._pools)

    def part(self, epoch: int, new_texts: int) -> list[Entry]:
        """It goes on from where the last epoch stopped. Its size follows the change."""
        entries = []
        for pool, share, times in self._pools:
            count = math.ceil(min(share * len(pool), times * new_texts or math.inf))
            entries += [pool[n % len(pool)] for n in range(epoch * count, (epoch + 1) * count)]
        return entries
