"""The text of an edge list, however it was saved, as rows of numbers that remember their lines."""

import csv
import gzip
import re
import zlib
from contextlib import suppress
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spinsweep.errors import InputError

MAX_CHARACTERS = 2**29  # about 25 million edges

# Each pattern starts with a literal, which keeps the search through a large file quick.
_REWRITES = (
    (r"#.*", ""),
    (r"%(?<!\S%).*", ""),
    (r"//.*", ""),
    (r"\n[ce](?:(?<=c)(?:[ \t].*)?$|(?<=e)[ \t](?= *\d))", "\n"),  # DIMACS comments and edges
    (r"\{\}", "1"),  # networkx.write_edgelist
    (r"\{'weight': ([^,{}\n]*)\}", r"\1"),
    (r"D(?<=[\d.]D)(?=[-+]\d)", "e"),  # Fortran's exponents
    ("\N{MINUS SIGN}", "-"),
    (r"\n```\w*$", "\n"),
)
_WEIGHT = r'^[ \t"]*\d+"?[; \t]+"?\d+"?[; \t]+"?[-+]?'
_END_NAMES = re.compile(
    r"[ijuv]|source|target|src|dst|from|to|row|col(umn)?|(node|site|spin|vertex)[012abij]?"
)
_WEIGHT_NAMES = re.compile(r"[jw](ij)?|(edge)?weights?|couplings?|value|strength")
_INDEX_NAMES = ("", "id", "index")
_UNIT = re.compile(r"(?<=\w) ?\([\w/]*\)")


class Header(NamedTuple):
    """A line that gives the number of nodes, and perhaps of edges."""

    line: int
    nodes: float
    edges: float | None = None


class Rows(NamedTuple):
    """The lines of numbers in a file."""

    lines: np.ndarray  # counted from 1
    widths: np.ndarray  # 2 or 3
    numbers: np.ndarray  # (rows, 3); the third is 1 where a line has two
    header: Header | None  # where it is marked as one; otherwise the first row may yet be a header
    named: bool  # whether column names stand above the first row


def at(line: int, problem: str) -> InputError:
    return InputError(f"line {line}: {problem}")


def read_text(path: Path) -> str:
    """The file's text, unzipped if need be."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            with TextIOWrapper(stream, encoding="utf-8-sig") as reader:
                text = reader.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as plain text or as CSV UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data are damaged ({error})") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an edge list may have at most {MAX_CHARACTERS:,} characters")
    return text


def parse(text: str) -> Rows:
    """Read every line as a comment, a title, column names, a header or a row, or else refuse it."""
    matrix_market = text.startswith("%%MatrixMarket")
    text = "\n" + text  # so that lines[k] is line k
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    text = _decimal_points(text)
    lines = _spaced(text).split("\n")
    start, header, names_line = _preamble(lines, matrix_market)
    layout = None
    if names_line:
        raw = text.split("\n", start + 1)
        layout = _layout(_UNIT.sub("", raw[names_line]), raw[start], names_line)
    if not layout and start < len(lines):
        _check_unknown_names(text.split("\n", start + 1)[: start + 1])
    if layout:
        start = max(names_line, header.line if header else 0) + 1  # no title stands below the column names
        if layout.columns != list(range(layout.width)):
            lines[start:] = [layout.select(row, k) for k, row in enumerate(text.split("\n")[start:], start)]
    rows = Rows(*_numbers(lines[start:], start), header, layout is not None)
    if names_line and len(layout.columns if layout else lines[names_line].split()) == 2:
        _check_unweighted(rows, names_line)
    return rows


def _check_unweighted(rows: Rows, names_line: int) -> None:
    """A third number under two names may be a weight, or a row number in front, as R writes it."""
    wide = rows.lines[(rows.widths == 3) & (rows.numbers[:, 0] != rows.numbers[:, 1])]
    if len(wide):
        problem = f"two columns are named, but line {wide[0]} has three"
        raise at(names_line, problem + '; name the other "weight" or "index"')


def _numbers(body: list[str], start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The line, the width and the numbers of each row."""
    used = np.flatnonzero(np.fromiter(map(bool, map(str.strip, body)), bool, len(body)))
    try:
        widths, words = _split(body, len(used))
        if ((widths < 2) | (widths > 3)).any():
            raise ValueError
    except ValueError:
        raise next(at(k, fault) for k, line in enumerate(body, start) if (fault := _fault(line))) from None
    numbers = np.ones((len(used), 3))
    numbers[np.arange(3) < widths[:, None]] = words
    return used + start, widths, numbers


def _split(lines: list[str], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """How many numbers each line that is not blank has, and all of them in order."""
    if rows > 1:
        # NumPy is quicker, but needs lines of one width; the first, perhaps a header, is kept from it.
        with suppress(ValueError):
            rest = iter(lines)
            first = list(map(float, next(line for line in rest if line.strip()).split()))
            table = np.loadtxt(rest, comments=None, ndmin=2)
            return np.r_[len(first), np.full(rows - 1, table.shape[1])], np.r_[first, table.ravel()]
    widths = np.fromiter(map(len, map(str.split, lines)), np.int64)
    return widths[widths > 0], np.fromiter(map(float, chain.from_iterable(map(str.split, lines))), float)


def _spaced(text: str) -> str:
    for separator in ',;"':
        text = text.replace(separator, " ")
    return text


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _fault(line: str) -> str:
    """Why a line is not a row; empty if it is one, or is blank."""
    words = line.split()
    for column, word in enumerate(words):
        if not _is_number(word):
            return f"{word[:40]!r} is not a number" + "; nodes are labelled by whole numbers" * (column < 2)
    if len(words) in (0, 2, 3):
        return ""
    return f'expected "i j J" or "i j", but found {len(words)} number{"s" * (len(words) > 1)}'


def _decimal_points(text: str) -> str:
    """Turn decimal commas into points, where commas cannot be separating the columns."""
    spaced = "," in text and any(mark in text for mark in "; \t")
    comma = spaced and re.search(_WEIGHT + r"(\d*,\d+)", text, re.MULTILINE)
    if not comma:
        return text
    unclear = re.search(_WEIGHT + r"(\d*\.\d[\d,]*)", text, re.MULTILINE)
    if not re.search(_WEIGHT + r"(?![1-9]\d{0,2},\d{3}\b)\d*,\d", text, re.MULTILINE):
        unclear = comma
    if unclear:
        problem = f"{unclear[1][:40]} is unclear, as this file's marks may stand for decimals or thousands"
        raise at(text.count("\n", 0, unclear.start()), problem + "; write numbers as 1.5 and 1500")
    return text.replace(",", ".")


def _preamble(lines: list[str], matrix_market: bool) -> tuple[int, Header | None, int]:
    """The line at which the rows start, any marked header before it, and the line of column names, or 0."""
    header, names_line = None, 0
    titles: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines):
        words = line.split()
        if not words:
            continue
        numeric = [_is_number(word) for word in words]
        if header is None and (header := _marked_header(number, words, numeric, matrix_market)):
            continue
        if _names_ends(words):
            names_line = number
        elif all(numeric[:2]) or header:
            if header or len(words) != 2 or not _names_follow(lines, number):
                break
            header = Header(number, *map(float, words))
        elif numeric.count(False) == 1 and any(numeric):
            titles.append((number, words))
    else:
        # A lone number below lines of words is no graph: those lines were its edges.
        if header is None or (header.edges is None and any(map(str.strip, lines[: header.line]))):
            raise _without_edges(lines, names_line)
        return len(lines), header, 0
    # A "title" as wide as the rows, with a single word in it, is an edge with a slip of the finger.
    slip = next((k for k, title in titles if len(title) == len(words) and k > names_line), None)
    if slip and header is None:
        raise at(slip, _fault(lines[slip]) + '; if the line is a title, start it with "#"')
    return number, header, names_line


def _without_edges(lines: list[str], names_line: int) -> InputError:
    """The error for a file in which every line has passed for a title."""
    first = next((k for k in range(names_line + 1, len(lines)) if lines[k].strip()), None)
    return at(first, _fault(lines[first])) if first else InputError("it holds no edges")


def _marked_header(line: int, words: list[str], numeric: list[bool], matrix_market: bool) -> Header | None:
    """A header that no edge looks like: `N`, `N M word`, DIMACS's `p edge N M`, Matrix Market's `N N M`."""
    if words[:2] == ["p", "qubo"]:
        raise at(line, "this is a QUBO over 0 and 1, and not a list of couplings between spins")
    if words[0] == "p" and numeric[1:] == [False, True, True]:
        return Header(line, float(words[2]), float(words[3]))
    if matrix_market and numeric == [True] * 3 and words[0] == words[1]:
        return Header(line, float(words[0]), float(words[2]))
    if numeric == [True] or (numeric == [True, True, False] and words[2].isalpha()):
        return Header(line, *map(float, words[:2]))
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _names_ends(words: list[str]) -> bool:
    """Whether a line names the two columns of nodes."""
    return sum(bool(_END_NAMES.fullmatch(_plain(word))) for word in words) >= 2 and not _is_number(words[0])


def _names_follow(lines: list[str], line: int) -> bool:
    following = (lines[k].split() for k in range(line + 1, len(lines)) if lines[k].strip())
    return _names_ends(next(following, []))


def _cells(row: str, separator: str, line: int) -> list[str]:
    try:
        return next(csv.reader([row], delimiter=separator)) if separator else row.split()
    except csv.Error as error:
        raise at(line, str(error)) from None


class _Layout(NamedTuple):
    """Where the column names put the two nodes and the weight."""

    separator: str
    width: int
    columns: list[int]

    def select(self, row: str, line: int) -> str:
        """The row as `i j J`."""
        if not _spaced(row).strip():
            return ""
        cells = _cells(row, self.separator, line)
        chosen = [cells[k] for k in self.columns if k < len(cells) and len(cells[k].split()) == 1]
        if len(chosen) < len(self.columns) or any(cells[self.width :]):
            raise at(line, "the values do not match the column names")
        return " ".join(chosen)


def _separator(heading: str, first_row: str) -> str:
    return next((mark for mark in ";\t," if mark in heading and mark in first_row), "")


def _check_unknown_names(top: list[str]) -> None:
    """A table's columns of unknown names are `i j J`, unless one of the first two is plainly no node."""
    *above, first_row = top
    line = next((k for k in reversed(range(len(above))) if _spaced(above[k]).strip()), 0)
    separator = _separator(above[line], first_row)
    if not separator:
        return
    columns = zip(
        _cells(above[line], separator, line), _cells(first_row, separator, len(above)), strict=False
    )
    names = [_plain(name) for name, cell in columns if cell.strip()]
    if len(names) == 3 and names[2]:
        for name in names[:2]:
            if name in (*_INDEX_NAMES, "edge") or _WEIGHT_NAMES.fullmatch(name):
                raise at(line, 'it is unclear which columns hold the nodes; name them "i" and "j"')


def _layout(heading: str, first_row: str, line: int) -> _Layout | None:
    """What a line of column names says, or None if it is a title that merely has such words in it."""
    separator = _separator(heading, first_row)
    typed = [name.strip(' "') for name in _cells(heading, separator, line)]
    names = [_plain(name) for name in typed]
    ends = [k for k, name in enumerate(names) if _END_NAMES.fullmatch(name)]
    if len(ends) > 2 and "J" in typed and "I" not in typed:
        ends.remove(typed.index("J"))  # the coupling, wherever it stands
    ends = ends[:2]
    if len(ends) < 2 or (not separator and len(names) != len(_spaced(first_row).split())):
        return None
    others = [k for k, name in enumerate(names) if k not in ends and name not in _INDEX_NAMES]
    weights = [k for k in others if _WEIGHT_NAMES.fullmatch(names[k])] or others
    if len(weights) > 1:
        raise at(line, 'it is unclear which column holds the couplings; name one, and only one, "weight"')
    for k in weights:
        column = f"the column {typed[k][:40]!r}"
        if not _WEIGHT_NAMES.fullmatch(names[k]):
            if k < ends[0]:
                raise at(line, f'{column} may hold couplings or row numbers; name it "weight" or "index"')
        elif not "".join(_cells(first_row, separator, line)[k : k + 1]).strip():
            raise at(line, f"{column} has no value in the first row; fill it in, or remove the column")
    return _Layout(separator, len(names), ends + weights)
