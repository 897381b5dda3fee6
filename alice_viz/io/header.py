"""From lines of cells to a Table: the header is found, and titles, units, totals and footnotes are left out."""

from collections import Counter

from alice_viz.data.columns import column_key
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_NUMBER, decimal_mark, is_number
from alice_viz.io.headerless import names_by_position
from alice_viz.io.reader import Wanted
from alice_viz.io.table import Line, Table, distinct_columns, tidied
from alice_viz.text import counted, listed

_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")
_MOST_FOOTNOTES = 5


def table_of_lines(lines: list[Line], wanted: Wanted, mark: str | None, notes: list[str], delimiter: str = "") -> Table:
    """The lines' cells may have spaces around them. Those count for nothing here, and are kept."""
    padded = {}
    for number, cells in lines:
        if (bare := [cell.strip() for cell in cells]) != cells:
            padded[number], cells[:] = cells[:], bare
    start, by_position = find_header(lines, wanted)
    if start:
        what = "the first row" if by_position else "the header"
        notes.append(f"Left out {counted(start, 'line')} above {what}, which is on line {lines[start][0]}.")
    if by_position and wanted.schema and wanted.schema.header:
        notes.append(f"It has no header, so its columns are read by position, as: {listed(by_position, 30)}.")
    header, body = (by_position, lines[start:]) if by_position else (lines[start][1], lines[start + 1 :])
    width = max(index for index, cell in enumerate(header) if cell) + 1
    if not by_position and any(cells == header for _, cells in body):
        notes.append(f"The header is repeated on line {listed(number for number, cells in body if cells == header)}.")
        body = [line for line in body if line[1] != header]
    body = _without_margins(body, width, notes)
    if not body:
        raise InputError("It has a header and no rows. Give at least one row.")
    for number, cells in body:
        if any(cells[width:]) or (delimiter and len(cells) < width - 1):
            raise InputError(
                f"Line {number:,} has {len(cells)} cells, but the header has {width}. "
                "Give every row a cell for each column, and put quotation marks around cells that hold the delimiter."
            )
    columns = list(
        zip(*((padded.get(n, cells) + [""] * (width - len(cells)))[:width] for n, cells in body), strict=True)
    )
    kept = [at for at in range(width) if header[at] or "".join(columns[at]).strip()]
    names = distinct_columns([header[at] for at in kept])
    written = header if by_position else padded.get(lines[start][0], header)
    return Table(
        {name: columns[at] for name, at in zip(names, kept, strict=True)},
        [number for number, _ in body],
        decimal_mark(columns) or mark,
        notes,
        tidied(names, [written[at] for at in kept]),
        has_header=not by_position,
        delimiter=delimiter,
    )


def find_header(lines: list[Line], wanted: Wanted) -> tuple[int, list[str] | None]:
    """The position of the header or, where there is none, of the first row, and then the columns' names."""
    start = _header_position(lines, {column_key(name) for name in wanted.columns})
    first_row = next((at for at, (_, cells) in enumerate(lines[:start]) if sum(map(bool, cells)) > 1), start)
    by_position = names_by_position(lines[start:], wanted)
    return first_row if by_position else start, by_position


def _without_margins(body: list[Line], width: int, notes: list[str]) -> list[Line]:
    """The rows without the footnotes, the totals and the line of units that people put around them."""

    def leave_out(line: Line, what: str) -> None:
        notes.append(f"Line {line[0]:,} ({next(filter(None, line[1]))[:40]!r}) was taken for {what}, and is not a row.")

    def is_remark(cells: list[str]) -> bool:
        return not any(cells[1:]) and not is_number(cells[0]) and (width > 2 or len(cells) < width)

    # Many such lines, or some further up, are rows that have only their first cell filled in.
    remarks = [line for line in body if is_remark(line[1])]
    if 0 < len(remarks) <= min(_MOST_FOOTNOTES, len(body) - 1) and remarks == body[-len(remarks) :]:
        body = body[: -len(remarks)]
        for line in remarks:
            leave_out(line, "a footnote")
    if len(body) < 4:
        return body
    first, *rest = body[-1][1]
    summed = column_key(first.rstrip(":")) in _TOTALS and all(is_number(cell) for cell in rest if cell)
    if summed and width > 2 and not any(cells[0] == first for _, cells in body[:-1]):
        leave_out(body[-1], "totals")
        body = body[:-1]
    top = body[0][1]
    if width > 2 and not "".join(top).strip("-–—="):
        leave_out(body[0], "a rule under the header")
        return body[1:]
    if not any(map(is_number, top)):
        for index, cell in enumerate(top):
            below = {cells[index] for _, cells in body[1:200] if index < len(cells)}
            below = {value for value in below if value.casefold() not in MISSING_NUMBER}
            if cell.casefold() not in MISSING_NUMBER and len(below) > 10 and all(map(is_number, below)):
                # A row with one mistyped number still has a label or a category that other rows have.
                words = [(at, word) for at, word in enumerate(top) if word.casefold() not in MISSING_NUMBER]
                if not any(cells[at : at + 1] == [word] for _, cells in body[1:200] for at, word in words):
                    leave_out(body[0], "units")
                    return body[1:]
    return body


def _header_position(lines: list[Line], expected: set[str]) -> int:
    """The first line that is about as full as the rows under it, and if possible names an expected column."""
    if not lines:
        raise InputError("It is empty. Give a table with a header and at least one row.")
    filled = [sum(map(bool, cells)) for _, cells in lines[:200]]
    usual = max(Counter(filled).items(), key=lambda pair: (pair[1], pair[0]))[0]
    full = [index for index, count in enumerate(filled[:50]) if count >= max(usual - 1, min(usual, 2))] or [0]

    def names_a_column(index: int) -> bool:
        """A cell such as "Y" may be spelt like a column's name, but it comes again further down."""
        cells = lines[index][1]
        below = [other for _, other in lines[index + 1 : 200] if other != cells]
        return any(
            column_key(cell) in expected and not any(other[at : at + 1] == [cell] for other in below)
            for at, cell in enumerate(cells)
        )

    later = (index for index in full[1:6] if names_a_column(index) and not any(map(is_number, lines[index][1])))
    wider = (index for index in full[1:6] if names_a_column(index) and filled[index] > filled[full[0]])
    return full[0] if names_a_column(full[0]) else next(later, next(wider, full[0]))
