"""A long text is never handled whole by what takes many times its size."""

import cProfile
import re
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from read.test_formats import pdf_of

from factloom import Document, UserError
from factloom.read.passages import split_at_headings, split_document
from factloom.read.segments import split_sentences
from factloom.read.sources import gather_corpus

TEXT = "".join(
    f"## Pier {n}\n\n" + "".join(f"Ana built gate {k} in {1800 + k}.\n\n" for k in range(40))
    for n in range(40)
)


def test_the_tokenizer_never_gets_a_long_text():
    tried = []

    def fits(text):
        tried.append(len(text))
        return len(text) <= 300

    document = Document(TEXT, "Quay")
    assert len(split_at_headings(document, fits)) == 40
    assert len(split_document(document, fits)) > 100
    assert max(tried) < 5000 < len(TEXT) / 8


def halves(text, start, end, longest, ends):
    """The definition, with no regard for time."""
    piece = text[start:end].strip()
    if len(piece) <= longest:
        return [piece] if piece else []
    gaps = [start + gap.end() for gap in re.finditer(r"\s(?=\S)", text[start:end])]
    cuts, middle = [cut for cut in ends if start < cut < end] or gaps, (start + end) // 2
    cut = min(cuts, key=lambda cut: abs(cut - middle), default=middle)
    return halves(text, start, cut, longest, ends) + halves(text, cut, end, longest, ends)


@given(st.text("aA. \n\x1c\xa0", min_size=20).filter(str.strip), st.integers(1, 9))
def test_a_text_is_cut_nearest_to_its_middle(text, longest):
    ends = list(accumulate(map(len, split_sentences(text))))
    found = split_document(Document(text), lambda each: len(each) <= longest)
    assert found == halves(text, 0, len(text), longest, ends)


def write_list(path, count):
    path.write_text("<ol>" + "".join(f"<li>Stage {n} of the pump" for n in range(count)))


def write_pages(path, count):
    edges = ([(72, 800, "Orla Pump Manual"), (280, 30, f"Page {n + 1}")] for n in range(count))
    pdf_of(path, *([*e, (72, 720, f"Stage {n} of the pump")] for n, e in enumerate(edges)))


@pytest.mark.parametrize(
    ("name", "write", "size"), [("d.html", write_list, 100), ("d.pdf", write_pages, 5)]
)
def test_ten_times_the_file_takes_ten_times_the_calls(tmp_path, name, write, size):
    def calls(count):
        write(tmp_path / name, count)
        with cProfile.Profile() as profile:
            (document,) = gather_corpus(tmp_path / name).documents
        assert f"Stage {count - 1} of the pump" in document.text
        return sum(each.callcount for each in profile.getstats())

    calls(size)  # It imports the reader.
    assert calls(10 * size) < 12 * calls(size)


def test_a_vast_file_of_nothing_is_refused(tmp_path):
    with (tmp_path / "d.pdf").open("wb") as file:
        file.truncate(1000 << 20)
    with pytest.raises(UserError, match="cannot be read as a PDF"):
        gather_corpus(tmp_path / "d.pdf")
