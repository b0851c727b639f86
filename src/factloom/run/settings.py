"""Every setting of a run. Their defaults are the recipe `default`.

docs/settings.md is made from the docstrings, by scripts/reference.py. A new setting that changes
training needs its value for older runs in migrations.py.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Auto = Literal["auto"]
Scorer = Literal["strict", "squad"]

Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Drills(Settings):
    per_fact: Count = 3
    """The fewest times that an epoch asks each fact. 0 trains on no written questions."""


class Replay(Settings):
    share: ShareBelowOne = 0.25
    """The share of each step's tokens that is replay."""
    questions: Share = 0.8
    """The share of the replay that is general questions."""


class Sam(Settings):
    rho: NonNegative = 0.0
    """SAM's radius. 0 turns it off."""


class Stage(Settings):
    data: Literal["documents", "examples", "mixed"] = "mixed"
    """`"documents"`, `"examples"`, or both shuffled together."""
    epochs: PositiveCount | Auto = "auto"
    """Auto is 4, or enough for 100 steps, or for 40 in an update."""
    steps: PositiveCount | Auto = "auto"
    """An exact length, which overrules `epochs`."""
    batch_size: PositiveCount | Auto = "auto"
    """Texts in a step. Auto follows the corpus's size, and grows to fill a GPU."""
    learning_rate: Positive | Auto = "auto"
    """Auto is tuned for SmolLM2-135M. Its scaling to other models is unmeasured."""
    warmup: Share = 0.05
    """The share of the steps over which the rate rises."""
    decay: Share = 0.7
    """The share over which it falls linearly."""
    weight_decay: NonNegative = 0.0
    """AdamW's, except on biases and norms."""
    paraphrases: bool = True
    """False leaves out restatements, and later rows that share an id."""
    headings: bool = True
    """Splits long documents at their headings, and puts no loss on titles."""
    formatting: bool | Literal["wrapping", "padding", "spaces"] = False
    """True for every kind, or one of `"wrapping"`, `"padding"` and `"spaces"`."""
    link: bool | Literal["varied"] = False
    """True or `"varied"` turns on linking."""
    eda: bool = False
    """Turns on EDA, a negative control."""
    drills: Drills = Drills()
    replay: Replay = Replay()
    sam: Sam = Sam()

    @property
    def reads_documents(self) -> bool:
        return self.data != "examples"

    @property
    def reads_examples(self) -> bool:
        return self.data != "documents"

    @property
    def reads_questions(self) -> bool:
        return self.reads_documents and self.drills.per_fact > 0


class Weights(Settings):
    trained: Literal["all", "upper-mlps", "auto"] = "auto"
    """`"all"` or `"upper-mlps"`. Auto takes the latter in a causal model of 8 layers or more."""
    pinned: ShareBelowOne = 0.2
    """The share of each trained layer's input directions that is pinned."""
    lora: bool | Auto = "auto"
    """Auto takes LoRA only if nothing else fits in memory."""
    rank: PositiveCount | Auto = "auto"
    """LoRA's. Auto is 128, 64 or 32, as memory allows."""
    shard: bool | Auto = "auto"
    """Divides the model among several processes."""


class Cascade(Settings):
    form: Literal["off", "shared", "original"] = "off"
    """`"shared"` trains one model on all of CASCADE's lengths, and `"original"` one on each."""
    shortest: Annotated[int, Field(ge=2, multiple_of=2)] = 8
    """The shortest window."""
    overlap: bool = True
    """Starts each window halfway through the one before."""


class Evaluation(Settings):
    scorer: Scorer = "strict"
    """Or `"squad"`, for SQuAD's own measure."""
    shots: Count = 3
    """Pairs shown to a model that was not trained to answer."""
    max_answer_tokens: PositiveCount = 64
    """The longest answer."""
    general_questions: bool = True
    """Asks general questions before and after training."""
    proxy: bool | Auto = "auto"
    """Measures the proxy. Auto does so if there is nothing else to ask."""
    probes: Count = 0
    """How often the probe is read during training."""
    curve: Count = 0
    """How often the test questions are asked during training."""
    open_book: bool = False
    """Puts each question's document in its prompt. It needs a `doc_id`."""
    search: Count = 0
    """Has search answer from this many passages, in a recipe with no stages."""


class Recipe(Settings):
    window: Annotated[int, Field(ge=16)] = 512
    """The most tokens in a passage."""
    micro_batch_tokens: PositiveCount | Auto = "auto"
    """The most tokens in one pass. It changes an update only by rounding."""
    checkpoint_seconds: NonNegative = 300.0
    """The time between checkpoints."""
    cpu_bf16: bool | Auto = "auto"
    """Trains in bf16 on a CPU that can. Auto does so from a width of 256."""
    compile: bool | Auto = "auto"
    """Fuses training's kernels on a CUDA GPU. Auto does so if the run is long enough to gain."""
    log_to: Literal["none", "tensorboard", "wandb"] = "none"
    """`"tensorboard"` (in `RUN/logs`) or `"wandb"` (untested). Install it yourself."""
    chat: bool | Auto = "auto"
    """Whether questions go through the chat template."""
    weights: Weights = Weights()
    cascade: Cascade = Cascade()
    evaluation: Evaluation = Evaluation()
    stages: list[Stage]

    @property
    def reads_questions(self) -> bool:
        return any(stage.reads_questions for stage in self.stages)
