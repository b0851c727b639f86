"""Every setting of a run. docs/recipes.md explains each.

A stored recipe must keep its meaning, so a new setting's default has to train as before.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Auto = Literal["auto"]
Scorer = Literal["strict", "squad"]
DrillStyle = Literal["rough", "varied", "by-heading", "careful"]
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
    per_fact: Count = 0
    varied: bool = False
    careful: bool = False
    reword: bool = False


class Recitals(Settings):
    per_sentence: Count = 0
    lessons: NonNegative = 0.0


class Replay(Settings):
    share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    weight: Positive = 8.0
    questions: Share = 0.0


class Weights(Settings):
    trained: Literal["all", "upper-mlps", "auto"] = "all"
    pinned: Annotated[float, Field(ge=0, lt=1)] = 0.0
    lora: bool | Auto = False
    rank: PositiveCount | Auto = 32
    pin_lora: bool = False
    aim_lora: bool = False
    shard: bool | Auto = False

    @property
    def aims(self) -> bool:
        """Without pins, the strongest inputs would be those that all text shares."""
        return self.lora is True and self.aim_lora and self.pinned > 0


class Cascade(Settings):
    form: Literal["off", "shared", "original"] = "off"
    shortest: Annotated[int, Field(ge=2, multiple_of=2)] = 8
    overlap: bool = True


class Stage(Settings):
    data: Literal["documents", "examples", "mixed"] = "documents"
    epochs: PositiveCount = 1
    min_steps: Count = 0
    reviews: Count = 0
    steps: PositiveCount | Auto = "auto"
    batch_size: PositiveCount | Auto = "auto"
    gpu_step_tokens: Count = 0
    learning_rate: Positive | Auto = "auto"
    warmup: Share = 0.05
    decay: Share = 0.5
    weight_decay: NonNegative = 0.1
    max_gradient_norm: Positive = 1.0
    paraphrases: bool = True
    headings: bool = False
    title_loss: bool = True
    rehearsal: Share = 0.0
    refusals: Share = 0.0
    readings: Share = 0.0
    link: bool | Literal["varied"] = False
    eda: bool = False
    formatting: Formatting = Formatting()
    drills: Drills = Drills()
    recitals: Recitals = Recitals()
    replay: Replay = Replay()
    sam: Sam = Sam()

    @property
    def reads_documents(self) -> bool:
        return self.data != "examples"

    @property
    def reads_examples(self) -> bool:
        return self.data != "documents"

    @property
    def recites(self) -> bool:
        return self.reads_documents and self.recitals.per_sentence > 0

    @property
    def drill_style(self) -> DrillStyle | None:
        """None for a stage that asks none of the material's questions."""
        if not (self.reads_documents and self.drills.per_fact):
            return None
        if self.drills.careful:
            return "careful"
        if not self.drills.varied:
            return "rough"
        return "by-heading" if self.headings else "varied"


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
    cpu_bf16: bool | Auto = False
    compile: bool = False
    log_to: Literal["none", "tensorboard", "wandb"] = "none"
    chat: bool | Auto = False
    weights: Weights = Weights()
    cascade: Cascade = Cascade()
    evaluation: Evaluation = Evaluation()
    stages: list[Stage]
