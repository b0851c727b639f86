"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Documents = Annotated[
    list[Path], Argument(metavar="DOCS...", help="Files, folders, or a dataset as hf:NAME.")
]
FinishedRun = Annotated[Path, Argument(metavar="RUN", help="A finished run. It is not changed.")]
RunOrModel = Annotated[
    str, Argument(metavar="RUN_OR_MODEL", help="A run, a model's folder or a name on the hub.")
]
Questions = Annotated[
    Path | None, Option(metavar="FILE", help="A table of test questions. Never trained on.")
]
Examples = Annotated[
    Path | None, Option(metavar="FILE", help="A table of question-answer pairs to train on.")
]
Writer = Annotated[
    str, Option(metavar="NAME", help="What writes questions: small, self, a model or MODEL@URL.")
]
Material = Annotated[
    Path | None, Option(metavar="FILE", help="Train on this material, which you may have edited.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The text files' encoding, such as cp1252.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="Your name for the column text, title, id, question, answer or doc_id.",
    ),
]
Model = Annotated[
    str | None,
    Option(metavar="NAME_OR_DIR", help="A Hugging Face model to teach, or a run to add to."),
]
Judge = Annotated[
    str | None,
    Option(metavar="MODEL", help="A chat model, or MODEL@URL, that also marks the answers."),
]
Recipe = Annotated[
    str, Option(metavar="NAME_OR_TOML", help="default, plain, paper, cascade, or a TOML file.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting, such as epochs=10."),
]
Minutes = Annotated[float | None, Option(metavar="N", help="Fit the whole command into this time.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, Option(metavar="N", help="Decides the texts' order and augmentation.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The output folder. Default: a new one under runs/.")
]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out.")]
Mode = Annotated[
    Literal["memory", "checked", "search"] | None,
    Option(help="Use the model, both (ask's and serve's default on a run), or the documents."),
]
MinConfidence = Annotated[
    float | None,
    Option(metavar="P", help="Below this, say that it does not know. Default: 0.5; in memory, 0."),
]
Arms = Annotated[
    str | None, Option(metavar="A,B", help="What to compare, such as base,default,search.")
]
Seeds = Annotated[int | None, Option(metavar="N", help="How many seeds each arm gets.")]
Equal = Annotated[
    Literal["steps", "compute"] | None, Option(help="What every arm gets the same of.")
]
KeepModels = Annotated[bool, Option("--keep-models", help="Save every run's trained model.")]
Json = Annotated[bool, Option("--json", help="Write the result to stdout as JSON.")]
