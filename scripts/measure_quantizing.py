"""What each form of a GGUF file costs in answers. It needs llama.cpp on the PATH.

    python scripts/measure_quantizing.py OUT RUN... [--held-back] [--forms f16 q4_0+matrix ...]

Each RUN is a finished run of one base model that kept its weights and asked questions. Their
questions are pooled. Choose a form on the held-back questions, and report it on the test questions.
OUT keeps each form's answers and each run's matrix, so a second call does only what is new.
"""

import argparse
import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from factloom.console import Progress, counted
from factloom.evaluation.summary import summarise, summarise_change
from factloom.exports.gguf.checking import asked_again
from factloom.exports.gguf.folder import quantize, write_f16
from factloom.exports.gguf.importance import write_importance_matrix
from factloom.model.loading import open_model
from factloom.reports.tables import ABSENT, Table, with_interval
from factloom.run.folder import RunFiles, read_record, write_record
from factloom.run.records import AnswerRecord, Record

GUIDED = "+matrix"
FORMS = ["f16", "q8_0", "q4_k_m", "q4_k_m+matrix", "q4_0", "q4_0+matrix"]
QUIET = Progress(quiet=True)


class Trial(Record):
    bytes: int
    records: list[AnswerRecord]


def try_forms(run: Path, forms: list[str], out: Path, held_back: bool) -> dict[str, Trial]:
    files, source = RunFiles(run), open_model(run)
    name = hashlib.sha256(str(run.resolve()).encode()).hexdigest()[:12]
    stored = {form: out / f"{name}-{form}{'-held-back' * held_back}.json" for form in forms}
    if missing := [form for form in forms if not stored[form].exists()]:
        recorded = files.read_held_back_answers() if held_back else files.read_answers()
        assert recorded, f"{run} asked no such questions."
        # Documents of different runs may share an id.
        asked = [r.model_copy(update={"doc_id": f"{name}/{r.doc_id}"}) for r in recorded]
        with TemporaryDirectory(dir=out) as scratch:
            whole, small = Path(scratch, "f16.gguf"), Path(scratch, "small.gguf")
            write_f16(files, source, whole, name, QUIET)
            matrix = out / f"{name}-matrix.gguf"
            if any(form.endswith(GUIDED) for form in missing) and not matrix.exists():
                measured = write_importance_matrix(files, source, whole, Progress())
                assert measured, f"{run} gives no matrix."
                measured.rename(matrix)
            for form in missing:
                file = whole if form == "f16" else small
                if file == small:
                    guide = matrix if form.endswith(GUIDED) else None
                    quantize(whole, small, form.removesuffix(GUIDED), guide)
                records = asked_again(asked, file, source.prompt_format, QUIET)
                write_record(stored[form], Trial(bytes=file.stat().st_size, records=records))
    return {form: read_record(stored[form], Trial) for form in forms}


def table(runs: list[dict[str, Trial]], forms: list[str]) -> Table:
    pooled = {form: [each for run in runs for each in run[form].records] for form in forms}
    recorded = summarise(pooled[forms[0]], "before")
    rows = [["The run's own model", ABSENT, ABSENT, with_interval(recorded, "f1"), ABSENT, ABSENT]]
    rows += [
        [
            form.removesuffix(GUIDED),
            "yes" if form.endswith(GUIDED) else "no",
            f"{runs[0][form].bytes / 1e6:.0f}",
            with_interval(summarise(records, "after"), "f1"),
            with_interval(summarise_change(records), "f1", "+"),
            str(sum(each.before != each.after for each in records)),
        ]
        for form, records in pooled.items()
    ]
    header = ["Form", "Importance matrix", "MB", "F1", "Change", "Changed answers"]
    caption = f"{counted(len(pooled[forms[0]]), 'question')} of {counted(len(runs), 'run')}."
    return Table(header, rows, caption, text_columns=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--forms", nargs="+", default=FORMS)
    parser.add_argument("--held-back", action="store_true")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    runs = [try_forms(run, given.forms, given.out.resolve(), given.held_back) for run in given.runs]
    print(table(runs, given.forms).markdown())


if __name__ == "__main__":
    main()
