"""The 18 tasks, in our own words. Each draws a tale about one person.

Every sentence names the person and stands by itself, since it may be all that a document holds.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_BIRDS = ("heron", "swift", "robin", "kite", "wren", "crane", "finch")
_TOWNS = ("Lyon", "Porto", "Turin", "Ghent", "Bergen", "Cork")
_LOAVES = ("rye", "spelt", "barley", "oat")
_COLOURS = ("red", "green", "blue", "grey")
_CHORES = ("swept", "cooked", "shopped", "ironed", "weeded")


@dataclass(frozen=True)
class Tale:
    sentences: Sequence[str]
    question: str
    answer: str
    reasoning: str = ""


def _diary(rng: Random, who: str, deeds: Sequence[str]) -> list[str]:
    days = sorted(rng.sample(range(len(DAYS)), len(deeds)))
    return [f"{who} {deed} on {DAYS[day]}." for deed, day in zip(deeds, days, strict=True)]


def _timetable(rng: Random, who: str, deeds: Sequence[str]) -> tuple[list[str], list[int]]:
    hours = sorted(rng.sample(range(1, 12), len(deeds)))
    return [f"{who} {deed} at {hour} pm." for deed, hour in zip(deeds, hours, strict=True)], hours


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"


def _coin(rng: Random) -> bool:
    return rng.random() < 0.5


def _list_them(rng: Random, who: str) -> Tale:
    birds = rng.sample(_BIRDS, rng.randint(1, 5))
    diary = _diary(rng, who, [f"saw a {bird}" for bird in birds])
    return Tale(diary, f"Which birds did {who} see?", ", ".join(birds))


def _count(rng: Random, who: str) -> Tale:
    deeds = rng.choices(("swam", "rowed"), k=rng.randint(2, 5))
    return Tale(_diary(rng, who, deeds), f"How often did {who} swim?", str(deeds.count("swam")))


def _more_often(rng: Random, who: str) -> Tale:
    deeds = rng.choices(("walked", "cycled"), k=rng.choice((3, 5)))
    more = deeds.count("walked") > deeds.count("cycled")
    return Tale(_diary(rng, who, deeds), f"Did {who} walk more often than cycle?", _yes(more))


def _before_or_after(rng: Random, who: str) -> Tale:
    chores = rng.sample(_CHORES, rng.randint(2, 4))
    table, hours = _timetable(rng, who, chores)
    one, other = rng.sample(range(len(chores)), 2)
    when = "before" if one < other else "after"
    question = f"{who} {chores[one]}: was that before or after they {chores[other]}?"
    return Tale(table, question, when, f"{hours[one]} pm is {when} {hours[other]} pm.")


def _at_the_same_time(rng: Random, who: str) -> Tale:
    call, start = rng.sample(DAYS, 2)
    trip = call if _coin(rng) else start
    sentences = [f"{who} got a parcel on {call}.", f"{who} was away on {trip}."]
    reasoning = f"{call} is {'' if trip == call else 'not '}{trip}."
    return Tale(sentences, f"Was {who} away when the parcel came?", _yes(trip == call), reasoning)


def _only_time(rng: Random, who: str) -> Tale:
    only = _coin(rng)
    deeds = ["was late"] * (1 if only else 2) + ["was early"] * rng.randint(1, 3)
    rng.shuffle(deeds)
    return Tale(_diary(rng, who, deeds), f"Was {who} late only once?", _yes(only))


def _between(rng: Random, who: str) -> Tale:
    towns = rng.sample(_TOWNS, 3)
    between = _coin(rng)
    asked = towns[1] if between else rng.choice(towns[::2])
    one, other = (town for town in towns if town != asked)
    diary = _diary(rng, who, [f"reached {town}" for town in towns])
    return Tale(diary, f"Did {who} reach {asked} between {one} and {other}?", _yes(between))


def _time_between(rng: Random, who: str) -> Tale:
    chores = rng.sample(_CHORES, rng.randint(2, 4))
    table, hours = _timetable(rng, who, chores)
    one, other = sorted(rng.sample(range(len(chores)), 2))
    gap = hours[other] - hours[one]
    question = f"{who} {chores[one]} and later {chores[other]}: how many hours later?"
    return Tale(table, question, str(gap), f"{hours[other]} - {hours[one]} = {gap}.")


def _from_offsets(rng: Random, who: str) -> Tale:
    start, drive, walk = rng.randint(1, 4), rng.randint(2, 4), rng.randint(2, 3)
    sentences = [
        f"{who} set off at {start} pm.",
        f"{who} parked {drive} hours after setting off.",
        f"{who} got home {walk} hours after parking.",
    ]
    end = start + drive + walk
    reasoning = f"{start} + {drive} + {walk} = {end}."
    return Tale(sentences, f"When did {who} get home?", f"{end} pm", reasoning)


def _nth_detail(rng: Random, who: str) -> Tale:
    loaves = rng.choices(_LOAVES, k=rng.randint(2, 5))
    nth = rng.randrange(len(loaves))
    diary = _diary(rng, who, [f"baked with {loaf}" for loaf in loaves])
    return Tale(diary, f"What did {who} bake with the {_ORDINALS[nth]} time?", loaves[nth])


def _always_the_same(rng: Random, who: str) -> Tale:
    same, (usual, other, third) = _coin(rng), rng.sample(_COLOURS, 3)
    deeds = [f"sang in {usual}", f"sang in {usual if same else other}", f"danced in {third}"]
    rng.shuffle(deeds)
    return Tale(_diary(rng, who, deeds), f"Did {who} always sing in the same colour?", _yes(same))


def _after_how_many(rng: Random, who: str) -> Tale:
    failures = rng.randint(1, 4)
    deeds = ["failed the test"] * failures + ["passed the test"] + ["rested"] * rng.randint(0, 1)
    return Tale(_diary(rng, who, deeds), f"After how many failures did {who} pass?", str(failures))


def _is_nth(rng: Random, who: str) -> Tale:
    towns = rng.sample(_TOWNS, rng.randint(2, 5))
    real, other = rng.sample(range(len(towns)), 2)
    asked = real if _coin(rng) else other
    diary = _diary(rng, who, [f"toured {town}" for town in towns])
    question = f"Was {towns[real]} the {_ORDINALS[asked]} town that {who} toured?"
    return Tale(diary, question, _yes(asked == real), f"{towns[real]} was the {_ORDINALS[real]}.")


def _among(rng: Random, who: str) -> Tale:
    absent, *birds = rng.sample(_BIRDS, rng.randint(3, 6))
    asked = rng.choice(birds) if _coin(rng) else absent
    diary = _diary(rng, who, [f"drew a {bird}" for bird in birds])
    return Tale(diary, f"Did {who} draw a {asked}?", _yes(asked != absent))


def _only_among(rng: Random, who: str) -> Tale:
    only, (usual, other) = _coin(rng), rng.sample(_LOAVES, 2)
    bought = [usual] * rng.randint(1, 4) + [usual if only else other]
    rng.shuffle(bought)
    diary = _diary(rng, who, [f"bought {loaf}" for loaf in bought])
    return Tale(diary, f"Did {who} buy only {usual}?", _yes(only))


def _same(rng: Random, who: str) -> Tale:
    door, other, shed = rng.sample(_COLOURS, 3)
    gate = door if _coin(rng) else other
    jobs = [f"painted the door {door}", f"painted the gate {gate}", f"painted the shed {shed}"]
    rng.shuffle(jobs)
    question = f"Did {who} paint the door and the gate alike?"
    return Tale(_diary(rng, who, jobs), question, _yes(door == gate))


def _state_when(rng: Random, who: str) -> Tale:
    colours = rng.sample(_COLOURS, rng.randint(2, 4))
    worn = rng.randrange(len(colours))
    deeds = [f"changed into {colour}" for colour in colours]
    deeds.insert(worn + 1, "was photographed")
    table, _ = _timetable(rng, who, deeds)
    return Tale(table, f"What colour did {who} wear in the photograph?", colours[worn])


def _had_it_not(rng: Random, who: str) -> Tale:
    saved, gift = rng.randint(3, 9), rng.randint(3, 9)
    price = saved + rng.choice((-2, -1, 1, 2))
    sentences = [
        f"{who} saved {saved} coins.",
        f"{who} was given {gift} coins.",
        f"{who} bought a lamp for {price} coins.",
    ]
    reasoning = f"{saved} is {'more' if saved > price else 'less'} than {price}."
    question = f"Without the gift, could {who} have paid for the lamp?"
    return Tale(sentences, question, _yes(saved > price), reasoning)


TASKS: Mapping[int, Callable[[Random, str], Tale]] = {
    1: _list_them,
    2: _count,
    3: _more_often,
    4: _before_or_after,
    5: _at_the_same_time,
    6: _only_time,
    7: _between,
    8: _time_between,
    9: _from_offsets,
    10: _nth_detail,
    11: _always_the_same,
    12: _after_how_many,
    13: _is_nth,
    14: _among,
    15: _only_among,
    16: _same,
    17: _state_when,
    18: _had_it_not,
}
REASONED = frozenset({4, 5, 8, 9, 13, 18})
"""The tasks whose answers have a sentence of reasoning."""
