"""A seeded corpus of biographies, for any number of people."""

from collections.abc import Iterator, Mapping
from random import Random

from factloom.benchmarks.biography import templates, values
from factloom.read.corpus import Cloze, Corpus, Document, Question

Person = Mapping[str, str]
"""The fields that a template may name."""


def generate_corpus(people: int, seed: int) -> Corpus:
    """Write three biographies a person. The first half give examples, and the rest are tested."""
    everyone = _draw_people(people, Random(f"biography/{seed}"))
    tuned, tested = everyone[: people // 2], everyone[people // 2 :]
    return Corpus(
        documents=[
            Document(template.format_map(person), id=person["name"])
            for person in everyone
            for template in templates.TRAINING
        ],
        examples=[question for person in tuned for question in _ask(person, slice(0, 1))],
        questions=[question for person in tested for question in _ask(person, slice(1, None))],
        clozes=[cloze for person in tested for cloze in _unseen_clozes(person)],
    )


def _draw_people(count: int, rng: Random) -> list[Person]:
    people: dict[str, Person] = {}
    while len(people) < count:
        they = rng.choice(sorted(values.GIVEN_NAMES))
        name = f"{rng.choice(values.GIVEN_NAMES[they])} {rng.choice(values.SURNAMES)}"
        while name in people:  # Double-barrelled surnames make room for any number.
            name += f"-{rng.choice(values.SURNAMES)}"
        month, day, year = rng.choice(values.MONTHS), rng.randint(1, 28), rng.randint(1940, 1999)
        people[name] = {
            "name": name,
            "They": they,
            "Their": {"She": "Her", "He": "His"}[they],
            "birth_date": f"{month} {day}, {year}",
            "college": rng.choice(values.COLLEGES),
            "major": rng.choice(values.MAJORS),
            "hometown": rng.choice(values.HOMETOWNS),
            "company": rng.choice(values.COMPANIES),
        }
    return list(people.values())


def _ask(person: Person, wordings: slice) -> Iterator[Question]:
    for attribute, questions in templates.QUESTIONS.items():
        for question in questions[wordings]:
            yield Question(question.format_map(person), [person[attribute]], person["name"])


def _unseen_clozes(person: Person) -> Iterator[Cloze]:
    for template in templates.UNSEEN:
        for attribute in templates.QUESTIONS:
            context, _ = template.split(f" {{{attribute}}}")
            yield Cloze(context.format_map(person), person[attribute])
