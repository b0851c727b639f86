"""Every setting of a run. docs/recipes.md explains each. Their defaults are the recipe `default`.

A new setting that changes training needs its value for older runs in migrations.py.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Auto = Literal["auto"]
Scorer = Literal["strict", "squad"]

Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Formatting(Settings):
    wrapping: bool = False
    padding: bool = False
    spaces: bool = False

    @model_validator(mode="before")
    @classmethod
    def _one_switch_for_all(cls, value: Any) -> Any:
        return dict.fromkeys(cls.model_fields, value) if isinstance(value, bool) else value

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, enabled in self if enabled]


class Sam(Settings):
    rho: NonNegative = 0.0
    start: Share = 0.0
    ascent_share: Annotated[float, Field(gt=0, le=1)] = 1.0


class Drills(Settings):
    per_fact: Count = 3


class Replay(Settings):
    share: Annotated[float, Field(ge=0, lt=1)] = 0.25
    weight: Positive = 8.0
    questions: Share = 0.8


class Weights(Settings):
    trained: Literal["all", "upper-mlps", "auto"] = "auto"
    pinned: Annotated[float, Field(ge=0, lt=1)] = 0.1
    lora: bool | Auto = "auto"
    rank: PositiveCount | Auto = "auto"
    shard: bool | Auto = "auto"

    @property
    def aims(self) -> bool:
        """Without pins, the strongest inputs would be those that all text shares."""
        return self.lora is True and self.pinned > 0


class Cascade(Settings):
    form: Literal["off", "shared", "original"] = "off"
    shortest: Annotated[int, Field(ge=2, multiple_of=2)] = 8
    overlap: bool = True


class Stage(Settings):
    data: Literal["documents", "examples", "mixed"] = "mixed"
    epochs: PositiveCount = 4
    min_steps: Count = 100
    steps: PositiveCount | Auto = "auto"
    batch_size: PositiveCount | Auto = "auto"
    gpu_step_tokens: Count = 8192
    learning_rate: Positive | Auto = "auto"
    warmup: Share = 0.05
    decay: Share = 0.7
    weight_decay: NonNegative = 0.0
    max_gradient_norm: Positive = 1.0
    paraphrases: bool = True
    headings: bool = True
    title_loss: bool = False
    rehearsal: Share = 0.25
    link: bool | Literal["varied"] = False
    eda: bool = False
    formatting: Formatting = Formatting()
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


class Evaluation(Settings):
    shots: Count = 3
    max_answer_tokens: PositiveCount = 64
    proxy: bool | Auto = "auto"
    probes: Count = 0
    curve: Count = 0
    open_book: bool = False
    search: Count = 0
    against_search: bool = True
    general_questions: bool = True
    scorer: Scorer = "strict"


class Recipe(Settings):
    window: Annotated[int, Field(ge=16)] = 512
    micro_batch_tokens: PositiveCount | Auto = "auto"
    checkpoint_seconds: NonNegative = 300.0
    gradient_checkpointing: bool = False
    cpu_bf16: bool | Auto = "auto"
    compile: bool = False
    log_to: Literal["none", "tensorboard", "wandb"] = "none"
    chat: bool | Auto = "auto"
    weights: Weights = Weights()
    cascade: Cascade = Cascade()
    evaluation: Evaluation = Evaluation()
    stages: list[Stage]

    @property
    def reads_questions(self) -> bool:
        return any(stage.reads_questions for stage in self.stages)
