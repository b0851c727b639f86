"""Have the local writer write on random excerpts of some files, and print items to be graded.

Each line of JSON has a question, its answer, its source, and the text before that.
"""

import argparse
import json
from collections.abc import Iterable
from random import Random

from factloom.console import Narrator
from factloom.data.corpus import Document
from factloom.data.sources import gather_corpus
from factloom.material.written.excerpts import Excerpt
from factloom.material.written.small_writer import SmallModelWriter
from factloom.pipeline.auto_writer import LOCAL_WRITER
from factloom.speakers.opening import open_speaker

_EXCERPTS_A_FILE, _ITEMS, _CHARACTERS_BEFORE = 8, 100, 400


class _OnASample(SmallModelWriter):
    def _excerpts(self, document: Document) -> Iterable[Excerpt]:
        excerpts = list(super()._excerpts(document))
        return Random(0).sample(excerpts, min(_EXCERPTS_A_FILE, len(excerpts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    documents = gather_corpus(parser.parse_args().files).documents
    narrator, remarks = Narrator(), list[str]()
    written = _OnASample(open_speaker(LOCAL_WRITER), narrator).write(documents, remarks)
    items = [(each, item) for each, items in zip(documents, written, strict=True) for item in items]
    for remark in remarks:
        narrator.say(remark)
    for document, item in Random(0).sample(items, min(_ITEMS, len(items))):
        before = document.text.partition(item.source)[0][-_CHARACTERS_BEFORE:]
        shown = {"title": document.title, "before": before, "source": item.source}
        print(json.dumps({**shown, "question": item.question, "answer": item.answer}))


if __name__ == "__main__":
    main()
