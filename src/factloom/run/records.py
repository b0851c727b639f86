"""What a run stores. docs/run-format.md describes these; a change needs a new FORMAT_VERSION."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from factloom.read.corpus import Document, Origin, Question
from factloom.run.settings import Scorer

FORMAT_VERSION = 5

Interval = tuple[float, float]
"""The ends of a 95% interval."""

Mode = Literal["memory", "checked", "search"]
"""How a question is answered. docs/answering.md describes each."""

Grade = Literal["right", "wrong", "withheld"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Fingerprint(Record):
    count: int
    sha256: str


class Changes(Record):
    """Since an earlier run. What was deleted is only counted, so that no trace of it is stored."""

    added: list[str] = []
    changed: list[str] = []
    moved: list[str] = []
    deleted: int = 0
    removed_statements: int = 0
    """Those that were taken out of the changed documents, with nothing in their place."""
    examples: int = 0
    """Those that are new."""

    @property
    def any(self) -> bool:
        return self != Changes()

    @property
    def removes_text(self) -> bool:
        return bool(self.deleted or self.removed_statements)


class Base(Record):
    """The model that the first of a line of runs began from."""

    model: str
    licence: str | None = None
    """As its model card gives it."""


class Update(Record):
    """How a run went on from another."""

    of: str
    changes: Changes
    stale: dict[str, str] = {}
    """Digests of the questions and examples that updates left out, and of their documents."""
    base_loss: float | None = None
    base_knew: list[str] = []
    """The general questions that it got right. Neither is set if this run began from the base."""


class Reading(Record):
    """How the user's files were read, so that an update reads them alike."""

    encoding: str = "utf-8"
    columns: dict[str, str] = {}
    recipe_file: str | None = None


class Manifest(Record):
    """What a run started from."""

    format_version: int = FORMAT_VERSION
    created: str
    versions: dict[str, str]
    device: str
    model: str
    model_revision: str
    """The hub's commit, or a digest of a local folder's files."""
    seed: int
    data: dict[str, Fingerprint]
    document_digests: dict[str, str]
    """A short digest for each document id, so that a change can be named."""
    remarks: list[str]
    material: Fingerprint | None = None
    code: str | None = None
    """A digest of factloom's own source, which tells two builds of one version apart."""
    recipe_name: str | None = None
    settings: dict[str, str] = {}
    """These two say how `teach` was asked for the recipe. A user's own file has no name."""
    reading: Reading = Reading()
    base: Base | None = None
    update: Update | None = None


class StepRecord(Record):
    """A line of metrics.jsonl. Step 0 holds only the probe's first reading."""

    step: int
    stage: int
    tokens: int = 0
    seconds: float = 0.0
    loss: float | None = None
    gradient_norm: float | None = None
    learning_rate: float | None = None
    probe: dict[str, float] | None = None
    answers: list[str] | None = None
    """The model's answers to the run's questions after this step, if they were asked."""


class AnswerRecord(Record):
    """A line of answers.jsonl: a question, and the model's output before and after training."""

    question: str
    answers: list[str]
    doc_id: str | None = None
    before: str | None = None
    after: str
    confidence: float | None = None
    """The probability that the model gave to `after`."""
    recited: str | None = None
    """The sentence that the model said before `after`."""
    answerable: bool = True
    served: str | None = None
    """What the mode `checked` gave: `best_guess`, or "I don't know" if that was `withheld`."""
    withheld: bool | None = None
    best_guess: str | None = None
    source: str | None = None
    source_id: str | None = None
    """The words that `best_guess` rests on, and their document."""
    search_served: str | None = None
    """What the mode `search` gave."""
    with_search: str | None = None
    """What search gave when it was made to answer."""
    found: bool | None = None
    """Whether the passages read held the answer. None without search, or if no passage holds it."""
    repeats: str | None = None
    """The trained question that this one nearly repeats, if there is one."""
    judged: bool | None = None
    """Whether `after` is right, in the eyes of the judge, if there was one."""


class FactRecord(AnswerRecord):
    """A line of facts.jsonl: `question` is a lead-in, and the one answer is the span after it."""

    title: str | None = None


class CompletionRecord(Record):
    """A line of completions.jsonl: the mean log-probability of the end of a text."""

    tag: str
    id: str
    log_probability: float
    without: dict[int, float]
    """The same with each length left out of the ensemble."""
    shares: dict[int, list[float]]
    """Each length's share of the ensemble's weight, token by token."""


class Scores(Record):
    """Means from 0 to 100 over `n` answerable questions, with a 95% interval for each.

    A score with nothing to count has no interval. It is None, or 0 for the first four.
    """

    em: float
    recall: float
    f1: float
    contains: float
    n: int
    intervals: dict[str, Interval]
    scorer: Scorer = "squad"
    """Formats 1 and 2 had no other."""
    answered: float | None = None
    """The share of the answerable questions that were not refused."""
    precision: float | None = None
    """The share of those answers that are right."""
    refused_unanswerable: float | None = None
    n_unanswerable: int = 0
    judged: float | None = None


class Measure(Record):
    value: float | None
    """None where there was nothing to count."""
    interval: Interval | None = None
    n: int


class Separation(Record):
    """How well confidence ranks `n` answers: 1 puts every right one first, and 0.5 is chance."""

    auroc: float
    interval: Interval
    n: int


class Earlier(Record):
    """Scores on what an earlier run taught: on its questions, or else on the proxy's facts."""

    before: Scores | None
    after: Scores | None
    change: Scores | None
    proxy: bool


class Taught(Record):
    """taught.json: all that the model was taught and asked, in this run and those before it."""

    documents: list[Document]
    examples: list[Question]
    questions: list[Question]
    origins: list[Origin] = []


class Retention(Record):
    """Loss on general text, in nats per token. A rise means that the model forgot."""

    loss_before: float
    loss_after: float
    tokens: int


class GeneralKnowledge(Record):
    """Scores on factloom's own general questions. The one that counts is `contains`."""

    before: Scores
    after: Scores
    change: Scores


class HeldBack(Record):
    """Scores on the written questions that were kept out of training."""

    before: Scores | None
    after: Scores
    change: Scores | None


class Counts(Record):
    right: int = 0
    wrong: int = 0
    withheld: int = 0


class Served(Record):
    """How the mode `checked` did on the test questions, or else on some `held_back` ones."""

    held_back: bool
    counts: Counts
    scores: Scores
    best_guess: Scores
    """The scores if it is made to answer everything."""
    search_counts: Counts | None
    search: Scores | None
    """These two are for the mode `search`."""


class SearchModels(Record):
    """The models that search used. With neither, it went by words alone."""

    embedder: str | None
    reader: str | None


class Rival(Record):
    """Search, made to answer everything."""

    scores: Scores
    lead: Scores
    """The model alone less this one, question by question."""


class Leaks(Record):
    """The test questions that nearly repeat something that was trained on."""

    count: int
    share: float
    after_without: Scores | None
    """The scores on the other questions, if there are any."""


class Results(Record):
    """results.json. `before`, `after` and `change` need questions."""

    before: Scores | None = None
    after: Scores | None = None
    change: Scores | None = None
    proxy_before: Scores | None = None
    proxy_after: Scores | None = None
    proxy_change: Scores | None = None
    """The recall of fact spans in unseen contexts is `contains`."""
    confidence: Separation | None = None
    earlier: Earlier | None = None
    retention: Retention
    train_steps: int
    train_tokens: int
    train_seconds: float
    scorer: Scorer = "squad"
    general_knowledge: GeneralKnowledge | None = None
    held_back: HeldBack | None = None
    search: Rival | None = None
    search_hits: Measure | None = None
    """How often search found the answer, among the questions whose answer some passage holds."""
    search_models: SearchModels | None = None
    """None beside `search` means an older rival: the untrained model, reading BM25's passages."""
    leaks: Leaks | None = None
    served: Served | None = None
    calibration: dict[str, Any] | None = None
    """As formats 3 and 4 stored it."""


class Baseline(Record):
    """What the model gave before training, kept until the run ends."""

    answers: list[str] = []
    facts: list[str] = []
    earlier: list[str] = []
    general: list[str] = []
    general_loss: float
    general_tokens: int


class Correlation(Record):
    """How two series move together. A measure is None if either series is constant."""

    pearson: float | None
    spearman: float | None
    pearson_interval: Interval | None
    n: int


class StoredTable(Record):
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1


class Chart(Record):
    title: str
    x: str
    y: str
    lines: dict[str, list[tuple[float, float]]]
    logarithmic: bool = False


class ArmSummary(Record):
    """An arm's runs, pooled over its seeds."""

    seeds: list[int]
    scores: Scores | None = None
    measures: dict[str, Measure] = {}
    """Beside `scores`, or in their place in a benchmark that has measures of its own."""
    against: str | None = None
    difference: Scores | None = None
    """This arm less the arm `against`, on the same seeds and questions."""
    means: dict[str, float | None]
    """Every measure of the arm as its mean over seeds, costs included."""
    probe: Correlation | None = None
    """Between the probe's two curves, in the first seed."""
    proxy: Correlation | None = None
    """Between the proxy and F1, across documents."""
    published_em: float | None = None


class Comparison(Record):
    """comparison.json: arms by seeds, in one table."""

    format_version: int = FORMAT_VERSION
    title: str
    notes: list[str]
    arms: dict[str, ArmSummary]
    proxy: Correlation | None = None
    """Between the proxy and F1, across the documents of all arms."""
    scorer: Scorer = "squad"
    tables: list[StoredTable] = []
    charts: list[Chart] = []
    """These two show the arms' `measures`."""
