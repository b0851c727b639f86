"""Read a folder for each kind of document, and take the part of it that a preset uses."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from factloom.errors import UserError
from factloom.model.encoding import Tokenizer
from factloom.read.corpus import Corpus, Document, group_paraphrases
from factloom.read.passages import heading_of
from factloom.read.sources import gather_corpus

Half = Literal["tuning", "reporting", "both"]

OWN_CORPUS = Path(__file__).parent / "command-line"
_DOCUMENTS, _QUESTIONS = "documents.jsonl", "questions.jsonl"


def read_kinds(data: Sequence[str]) -> dict[str, Corpus]:
    """Each of `data` is a corpus's folder, a folder of such folders, or our own corpus's name."""
    kinds = {}
    for given in data or [str(OWN_CORPUS)]:
        is_ours = given == OWN_CORPUS.name and not Path(given).exists()
        for folder in _folders(OWN_CORPUS if is_ours else Path(given)):
            if (name := folder.resolve().name) in kinds:
                raise UserError(f'Two folders of --data are named "{name}". Rename one.')
            kinds[name] = _read(folder)
    return kinds


def take_parts(
    kinds: Mapping[str, Corpus], half: Half, size: int | None, tokenizer: Tokenizer
) -> dict[str, Corpus]:
    tokens = partial(tokens_of, tokenizer)
    return {name: take_part(name, each, half, size, tokens) for name, each in kinds.items()}


def tokens_of(tokenizer: Tokenizer, document: Document) -> int:
    return len(tokenizer.document(heading_of(document) + document.text))


def take_part(
    name: str, corpus: Corpus, half: Half, size: int | None, tokens: Callable[[Document], int]
) -> Corpus:
    """From one half, the documents with most questions, until they come closest to `size`."""
    groups = group_paraphrases(corpus.documents)
    middle = len(groups) // 2
    groups = {"tuning": groups[:middle], "reporting": groups[middle:], "both": groups}[half]
    asked = Counter(each.doc_id for each in corpus.questions if each.answerable)
    chosen: set[str | None] = set()
    total = 0
    # Of documents with as many questions, the shorter give more for the same tokens.
    for first, *_ in sorted(groups, key=lambda group: (-asked[group[0].id], tokens(group[0]))):
        if size is not None and chosen and total + tokens(first) / 2 > size:
            break
        chosen.add(first.id)
        total += tokens(first)
    # An unanswerable question about no document suits any part.
    questions = [each for each in corpus.questions if each.doc_id in chosen | {None}]
    if not any(each.answerable for each in questions):
        raise UserError(
            f'The {half} half of "{name}" has no document with a question. The first half of the '
            "documents is for tuning, and the second for reporting. --preset full takes both."
        )
    return Corpus([each for each in corpus.documents if each.id in chosen], questions=questions)


def join_kinds(kinds: Mapping[str, Corpus]) -> Corpus:
    """One corpus, with the kinds' documents and questions in their order."""
    documents, questions = [], []
    for kind, corpus in kinds.items():
        documents += [replace(d, id=id_in_corpus(kind, d.id)) for d in corpus.documents]
        questions += [replace(q, doc_id=id_in_corpus(kind, q.doc_id)) for q in corpus.questions]
    return Corpus(documents, questions=questions)


def id_in_corpus(kind: str, doc_id: str | None) -> str | None:
    """Two kinds may use one id, which would make paraphrases of their documents."""
    return None if doc_id is None else f"{kind}/{doc_id}"


def _folders(path: Path) -> list[Path]:
    if (path / _DOCUMENTS).exists():
        return [path]
    if inside := sorted(each.parent for each in path.glob(f"*/{_DOCUMENTS}")):
        return inside
    raise UserError(
        f"{path} holds no {_DOCUMENTS}. Each --data is a folder with {_DOCUMENTS} and "
        f'{_QUESTIONS}, a folder of such folders, or "{OWN_CORPUS.name}".'
    )


def _read(folder: Path) -> Corpus:
    corpus = gather_corpus(folder / _DOCUMENTS, folder / _QUESTIONS)
    ids = {each.id for each in corpus.documents}
    for question in corpus.questions:
        if question.doc_id not in ids and (question.answerable or question.doc_id):
            raise UserError(
                f'{folder / _QUESTIONS}: "{question.question}" has no doc_id that is in '
                f"{_DOCUMENTS}, so it belongs to neither half. Mend the row or remove it."
            )
    return corpus
