"""Compare measures of confidence, on train articles.

    python benchmarks/explore_confidence.py WIKI2023 OUT

Ten articles are taught. The model is asked about them, and about ten that it never saw.
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import factloom
from factloom.benchmarks.wiki2023.dataset import read_split
from factloom.cli.allocator import keep_freed_memory
from factloom.evaluation.confidence import separation
from factloom.evaluation.exam import answer_records
from factloom.models.prompts import question_prompt
from factloom.reports.tables import Table, auroc_with_interval


class Rater:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    @torch.inference_mode()
    def _read(self, question: str, answer: str) -> tuple[torch.Tensor, torch.Tensor, int]:
        """Each token's log-probability and entropy, and the place of the answer's first token."""
        prompt = self._tokenizer.encode(question_prompt(question))
        said = self._tokenizer.encode(f" {answer}", add_special_tokens=False)
        tokens = torch.tensor([*prompt, *said, self._tokenizer.eos_token_id])
        predicted = torch.distributions.Categorical(logits=self._model(tokens[None, :-1]).logits[0])
        return predicted.log_prob(tokens[1:]), predicted.entropy(), len(prompt) - 1

    def measures(self, question: str, answer: str) -> dict[str, torch.Tensor]:
        scores, entropies, start = self._read(question, answer)
        own = scores[start:]
        again, _, start_again = self._read(question.lower().replace('"', ""), answer)
        return {
            "All tokens": own.sum(),
            "Mean token": own.mean(),
            "Least likely token": own.min(),
            "First token": own[0],
            "Highest entropy": -entropies[start:].max(),
            "Mean entropy": -entropies[start:].mean(),
            "With the question's tokens": own.sum() + scores[:start].mean(),
            "With the question in lower case": own.sum() + again[start_again:].sum(),
        }


def main(data: Path, out: Path) -> None:
    train = read_split(data, "train")
    taught, untaught = train[60:70], train[70:80]
    run = factloom.teach(taught.articles, out=out, resume=True)
    questions = [*taught.questions, *untaught.questions]
    texts = factloom.load(run.path).ask_many([each.question for each in questions])
    rater = Rater(run.path / "model")
    rated = [rater.measures(q.question, text) for q, text in zip(questions, texts, strict=True)]
    rows, counts = [], (len(taught.questions), len(questions))
    for name in rated[0]:
        records = answer_records(
            questions, texts, confidences=[r[name].exp().item() for r in rated]
        )
        rows.append([name, *(auroc_with_interval(separation(records[:n])) for n in counts)])
    header = ["Measure", f"Taught, {counts[0]} questions", f"With the untaught, {counts[1]}"]
    print(Table(header, rows).markdown())


if __name__ == "__main__":
    keep_freed_memory()
    main(Path(sys.argv[1]), Path(sys.argv[2]))
