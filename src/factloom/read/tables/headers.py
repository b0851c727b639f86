"""Tell a table's title and header rows from its data. A merged cell's text is in all its places."""

from collections.abc import Sequence
from itertools import groupby, zip_longest

from factloom.read.segments import spell_out_row

Cells = Sequence[str]


class Subheading(str):
    """The text of a cell that is a whole row, and so heads the rows below it."""


def spell_out_table(rows: Sequence[Cells], marked: int = 0) -> list[str]:
    """Return the titles, and then a list of the rows. The first `marked` rows are no data."""
    width = max(map(len, rows), default=0)
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    start = 0
    while start < len(rows) - 1 and (_is_title(rows[start]) or not any(rows[start])):
        start += 1
        if start == marked and not any(rows[start - 1]):  # A header that was left blank.
            return [spell_out_pairs(rows[start:]) if width == 2 else _listed([], rows[start:])]
    titles = [row[0] for row in rows[:start] if row[0]]
    end = max(start + 1, marked if marked < len(rows) else 0)
    end = next((n for n in range(start + 1, end) if isinstance(rows[n][0], Subheading)), end)
    while end < len(rows) - 1:
        upper, lower, below = rows[end - 1 : end + 2]
        filled = merged_across(upper, lower)  # Markdown cannot merge, and leaves the places blank.
        if continues_header(filled, lower) and not (lower[0] and any(map(has_digit, lower))):
            rows[end - 1] = filled
        elif not (continues_header(upper, lower, below) or gives_units(upper, lower, below)):
            break
        end += 1
    if end >= len(rows):
        return [*titles, *(spell_out_row([], list(row)) for row in rows[start:])]
    if marked <= start and _are_pairs(rows[start:]):
        return [*titles, spell_out_pairs(rows[start:])]
    header = rows[start:end]
    return [*titles, _listed(column_names(header), [r for r in rows[end:] if r not in header])]


def spell_out_pairs(rows: Sequence[Cells]) -> str:
    """For a table of labels and their values, which has no header."""
    filled = ([cell for cell in dict.fromkeys(row) if cell] for row in rows)
    return "\n".join(
        f"- {': '.join([*(cell.removesuffix(':') for cell in row[:-1]), row[-1]])}"
        for row in filled
        if row
    )


def column_names(header: Sequence[Cells]) -> list[str]:
    columns = zip_longest(*header, fillvalue="")
    return [" ".join(filter(None, dict.fromkeys(parts))) for parts in columns]


def continues_header(upper: Cells, lower: Cells, below: Cells = ()) -> bool:
    """Whether `lower` names the parts of a cell above it, as Adult and Child do under Fare."""
    runs = [list(run) for _, run in groupby(zip(upper, lower, strict=False), lambda pair: pair[0])]
    groups = [run for run in runs if run[0][0] and len({under for _, under in run} - {""}) > 1]
    if not groups:
        return False
    # A first row of data also splits a merged name. A header leaves the other columns as they are.
    others = [pair for run in runs if run not in groups for pair in run if any(pair)]
    if all(len({*pair} - {""}) == 1 for pair in others) and (others or len(groups) > 1):
        return True
    return not any(map(has_digit, lower)) and any(map(has_digit, below))


def gives_units(upper: Cells, lower: Cells, below: Cells) -> bool:
    """Whether `lower` has only words, as "crowns" and "min", over the numbers of a named row."""
    if not (upper[0] and lower[0] in ("", upper[0]) and below and below[0]):
        return False
    columns = zip(upper, lower, below, strict=False)
    units = [(unit, cell) for name, unit, cell in columns if unit not in ("", name)]
    return bool(units) and all(has_digit(cell) and not has_digit(unit) for unit, cell in units)


def merged_across(upper: Cells, lower: Cells) -> list[str]:
    """Saving as CSV leaves a merged cell's text in its first place alone. Put it back."""
    filled: list[str] = []
    for place, cell in enumerate(upper):
        goes_on = place and not cell and len(lower) > place and lower[place - 1] and lower[place]
        filled.append(filled[-1] if goes_on else cell)
    return filled


def _listed(names: list[str], rows: Sequence[Cells]) -> str:
    def line(row: Cells) -> str:
        is_alike = len(row) > 2 and len(set(row)) == 1 and not has_digit(row[0])
        if is_alike or isinstance(row[0], Subheading):  # It heads what follows.
            return row[0]
        named = [pair for pair, _ in groupby(zip_longest(names, row, fillvalue=""))]
        return spell_out_row([name for name, _ in named], [cell for _, cell in named])

    return "\n".join(f"- {line(row)}" for row in rows if any(row))


def _is_title(row: Cells) -> bool:
    return len(row) > 1 and bool(row[0]) and set(row) <= {row[0], ""}


def _are_pairs(rows: Sequence[Cells]) -> bool:
    """Of two columns with no marked header, only a word or a year above numbers names one."""
    if len(rows[0]) != 2 or not rows[0][0]:
        return False
    top, *below = (row[1] for row in rows if any(row))
    is_year = len(top) == 4 and top.isdigit() and any(len(each) != 4 for each in below)
    is_name = (is_year or not has_digit(top)) and not rows[0][0].endswith(":")
    return not (is_name and all(has_digit(each) for each in below if each))


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
