"""The small writer's models as a generator, so that their work is kept as any other's is."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from factloom.console import Progress
from factloom.model.generators.generator import Reply, Request, TextGenerator

ADAPTER = Path(__file__).parent / "adapter"
_VERSION = 2  # Raise it when the code would write something else, so that old replies go unused.
_EXCERPTS_A_BATCH, _EXCERPTS_A_BATCH_ON_A_GPU = 32, 160


class QuizGenerator(TextGenerator):
    """A request is a reader's name, a heading, the text before an excerpt, and the excerpt."""

    name = "small"

    def __init__(self, progress: Progress, wordings: int) -> None:
        self._progress, self._wordings = progress, wordings
        weights = (ADAPTER / "adapter_model.safetensors").read_bytes()
        self.identity = f"small {_VERSION} {wordings} {hashlib.sha256(weights).hexdigest()}"

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        if not requests:
            return
        from factloom.material.small.quizzes import open_quizzer  # It takes seconds to import.
        from factloom.model.devices import find_device

        quizzer = open_quizzer(ADAPTER, requests[0].turns[0], self._progress)
        # Excerpts of like size need less padding.
        places = sorted(range(len(requests)), key=lambda n: len("".join(requests[n].turns)))
        on_gpu = find_device().type == "cuda"
        count = -(-len(places) // (_EXCERPTS_A_BATCH_ON_A_GPU if on_gpu else _EXCERPTS_A_BATCH))
        for n in range(count):
            batch = places[n * len(places) // count : (n + 1) * len(places) // count]
            quizzes = quizzer.write([requests[each].turns[1:] for each in batch], self._wordings)
            replies = (Reply(json.dumps(vars(each))) for each in quizzes)
            yield dict(zip(batch, replies, strict=True))

    def cost(self, requests: Sequence[Request]) -> str:
        return "on this machine"
