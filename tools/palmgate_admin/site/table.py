"""CSV in and out: reading a table as spreadsheets save it, and writing one that they open safely."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from palmgate.model.errors import PalmgateError
from palmgate_admin.site.names import tidy

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_SPREADSHEET_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMULA = re.compile(r"'*[\s=+@\uff1d\uff0b\uff0d\uff20-]")


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[int, list[str]]]
    """Those that are not empty, each with its number as a spreadsheet shows it."""
    encoding: str


def read_table(data: bytes, rate_header: Callable[[list[str]], int], encoding: str | None = None) -> Table | None:
    """The header is the row near the top that `rate_header` rates highest. None if every row rates 0."""
    text, encoding = _decode(data, encoding)
    best_rating, best = 0, None
    for separator in _SEPARATORS:
        for number, cells in islice(_rows(text, separator, strict=False), _ROWS_ABOVE_HEADER):
            if (rating := rate_header(cells)) > best_rating:
                best_rating, best = rating, (separator, number, cells)
    if best is None:
        return None
    separator, header_number, header = best
    below = (row for row in _rows(text, separator, strict=True) if row[0] > header_number and any(row[1]))
    rows = list(islice((row for row in below if not row[1][0].startswith("```")), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise PalmgateError(f"The file has more than {MAX_ROWS:,} rows.")
    return Table(header, rows, encoding)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """In pieces, to be written as UTF-8. The byte-order mark tells Excel so."""
    yield "\ufeff"
    remaining = chain([header], rows)
    while batch := list(islice(remaining, 1000)):
        piece = io.StringIO()
        csv.writer(piece, quoting=csv.QUOTE_ALL).writerows([_as_text(cell) for cell in row] for row in batch)
        yield piece.getvalue()


def _as_text(cell: object) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    text = "" if cell is None else str(cell)
    return f"'{text}" if _FORMULA.match(text) and not isinstance(cell, int | float) else text


def _from_text(cell: str) -> str:
    cell = tidy(cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    if len(data) > MAX_BYTES:
        raise PalmgateError(f"The file is larger than {MAX_BYTES // 10**6} MB.")
    if data.startswith(_WORKBOOKS):
        raise PalmgateError('The file is a workbook. In the spreadsheet, save it as "CSV UTF-8".')
    if not data.strip():
        raise PalmgateError("The file is empty.")
    if encoding is not None:
        try:
            return data.decode(encoding), encoding
        except (LookupError, ValueError) as error:
            raise PalmgateError(f"The file cannot be read as {encoding}: {error}.") from error
    if (found := from_bytes(data, cp_isolation=_SPREADSHEET_ENCODINGS).best()) is None:
        raise PalmgateError('The file\'s encoding is unclear. Save it as "CSV UTF-8", or name its encoding.')
    return str(found), found.encoding


def _rows(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """When strict, a quote that is never closed is an error, since it would swallow the rows below it."""
    lines = io.StringIO(text.replace("\0", "").removeprefix("\ufeff"), newline=None)
    # A space between a closing quote and the separator is harmless, but strict reading would refuse it.
    padding = re.compile(f'" +(?={re.escape(separator)}|$)')
    reader = csv.reader(
        (padding.sub('"', line) for line in lines), delimiter=separator, skipinitialspace=True, strict=strict
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [_from_text(cell) for cell in cells]
    except csv.Error as error:
        if strict:
            raise PalmgateError(f"Row {number + 1} has a stray or unclosed quotation mark ({error}).") from error
