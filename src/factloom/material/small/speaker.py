"""The small writer's models as a speaker, so that their work is kept as any other's is."""

from collections.abc import Iterator, Sequence

from factloom.speakers.speaker import Reply, Request, Speaker


class QuizSpeaker(Speaker):
    name = identity = "small"

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        raise NotImplementedError("The small writer has no adapter yet.")

    def cost(self, requests: Sequence[Request]) -> str:
        return "on this machine"
