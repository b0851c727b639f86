"""How likely a model finds the given ends of texts."""

from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.scoring import score
from factloom.read.corpus import Completion
from factloom.run.records import CompletionRecord


def score_completion(model: AnyModel, completion: Completion) -> CompletionRecord:
    """For an ensemble, also find each length's weight, and the score without it."""
    rows, start = completion.rows, completion.start
    scored = score(model, rows, start)
    members = model.members if isinstance(model, Ensemble) and len(model.members) > 1 else {}

    def without(length: int) -> float:
        others = Ensemble({n: member for n, member in members.items() if n != length})
        return score(others, rows, start).log_probabilities.mean().item()

    return CompletionRecord(
        tag=completion.tag,
        id=completion.id,
        log_probability=scored.log_probabilities.mean().item(),
        without={length: without(length) for length in members},
        shares=dict(zip(members, scored.shares.mean(0).T.tolist(), strict=False)),
    )
