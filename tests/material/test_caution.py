"""Careful drills: none that the text takes back, and all the others."""

import pytest

from factloom import Document
from factloom.material.rules.slot_finding import find_drills


def sources(text, title="Quillon"):
    return {source for _, source in find_drills(Document(text, title))}


@pytest.mark.parametrize(
    ("before", "doubtful"),
    [
        ("", "It is false that Ana Roe built the dam."),
        ("", "The plan wasn't approved by Ivo Pell."),
        ("", "Nobody saw Ana Roe in Tarsk."),
        ("", "Ivo Pell denied that he sold the mill to Ana Roe."),
        ("", "Ana Roe built the dam, Ivo Pell claimed."),
        ("", "Ivo Pell tried to sell the mill to Ana Roe."),
        ("", "Ana Roe may have built the dam in 1901."),
        ("", "Ana Roe will lead the project if the board agrees."),
        ("", "Open the valve for 5 minutes (only when cold)."),
        ("", "The cable bears 10^6 newtons."),
        ("", "The tank holds 5 m³ of water."),
        ("", "- `-e, --errexit`: Exit on an error."),
        ("Ivo Pell wrote a rival tool named Brack.", "It listens on port 9000."),
        ("Quillon replaced a tool called Brack.", "It listens on port 9000."),
        ("Brack is older.", "Its port is 9000."),
        ("Ana Roe hired Ivo Pell.", "He built the dam in 1901."),
    ],
)
def test_a_doubtful_sentence_gives_no_drill(before, doubtful):
    text = f"{before} {doubtful}".strip()
    assert doubtful not in sources(text)


@pytest.mark.parametrize(
    ("title", "sentences"),
    [
        ("Quillon", ["Quillon was written by Ana Roe in May 2020.", "It listens on port 9000."]),
        ("Notes", ["Ana Roe was born in 1850.", "She built the dam in 1901."]),
        ("Never Say Die", ["Never Say Die is a 2023 Irish film directed by Ana Roe."]),
        ("Orla", ["If the lamp fails, reset the panel."]),
    ],
)
def test_a_plain_sentence_keeps_its_drills(title, sentences):
    assert sources(" ".join(sentences), title) == set(sentences)
