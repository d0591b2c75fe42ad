"""The text of an edge list, however it was saved, as rows of numbers that remember their lines."""

import csv
import gzip
import re
import zlib
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spinsweep.errors import InputError

MAX_CHARACTERS = 2**29  # about 25 million edges

# Each pattern starts with a literal, which the regular-expression engine finds at the speed of memchr.
_REWRITES = (
    (r"#.*", ""),
    (r"%(?<!\S%).*", ""),
    (r"//.*", ""),
    (r"\n[ce](?:(?<=c)(?:[ \t].*)?$|(?<=e)[ \t](?= *\d))", "\n"),  # DIMACS comments and edges
    (r"\{\}", "1"),  # networkx.write_edgelist
    (r"\{'weight': ([^,{}\n]*)\}", r"\1"),
    (r"D(?<=[\d.]D)(?=[-+]\d)", "e"),  # Fortran's exponents
    ("\N{MINUS SIGN}", "-"),
)
_WEIGHT = r'^[ \t"]*\d+"?[; \t]+"?\d+"?[; \t]+"?[-+]?'
_END_NAMES = re.compile(
    r"[ijuv]|source|target|src|dst|from|to|row|col(umn)?|(node|site|spin|vertex)[012abij]?"
)
_WEIGHT_NAMES = re.compile(r"[jw](ij)?|(edge)?weights?|couplings?|value|strength")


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
    if names_line:
        _select_columns(text.split("\n"), names_line, start, lines)
    body = lines[start:]
    widths = np.fromiter(map(len, map(str.split, body)), np.int64, len(body))
    used = np.flatnonzero(widths)
    widths = widths[used]
    numbers = np.ones((len(used), 3))
    try:
        if ((widths < 2) | (widths > 3)).any():
            raise ValueError
        words = chain.from_iterable(map(str.split, body))
        numbers[np.arange(3) < widths[:, None]] = np.fromiter(map(float, words), np.float64)
    except ValueError:
        raise next(
            at(k, problem) for k, line in enumerate(body, start) if (problem := _fault(line))
        ) from None
    return Rows(used + start, widths, numbers, header, bool(names_line))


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
    comma = "," in text and re.search(_WEIGHT + r"(\d+,\d+)", text, re.MULTILINE)
    if not comma:
        return text
    decimal = re.search(_WEIGHT + r"(?![1-9]\d{0,2},\d{3}\b)\d+,\d", text, re.MULTILINE)
    if not decimal or re.search(_WEIGHT + r"\d*\.\d", text, re.MULTILINE):
        raise at(
            text.count("\n", 0, comma.start()),
            f"the comma in {comma[1][:40]} may mark decimals or thousands; write 1.5 and 1500",
        )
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
        if header is None:
            first = next((k for k, line in enumerate(lines) if line.strip()), 0)
            raise (
                at(first, _fault(lines[first]) + ", and no line is an edge")
                if first
                else InputError("it is empty")
            )
        return len(lines), header, 0
    # A "title" as wide as the rows, with a single word in it, is an edge with a slip of the finger.
    slip = next((k for k, title in titles if len(title) == len(words) and k > names_line), None)
    if slip and header is None:
        raise at(slip, _fault(lines[slip]) + '; if the line is a title, start it with "#"')
    return number, header, names_line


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


def _select_columns(raw: list[str], names_line: int, start: int, lines: list[str]) -> None:
    """Rewrite `lines` as `i j J`, if the column names show another order or further columns."""
    separator = next((mark for mark in ";\t," if mark in raw[names_line]), None)

    def cells(number: int) -> list[str]:
        try:
            return next(csv.reader([raw[number]], delimiter=separator)) if separator else raw[number].split()
        except csv.Error as error:
            raise at(number, str(error)) from None

    names = [_plain(name) for name in cells(names_line)]
    ends = [k for k, name in enumerate(names) if _END_NAMES.fullmatch(name)][:2]
    others = [k for k, name in enumerate(names) if k not in ends and name not in ("", "id", "index")]
    weights = [k for k in others if _WEIGHT_NAMES.fullmatch(names[k])] or others
    columns = ends + weights
    is_title = len(ends) < 2 or (not separator and len(names) != len(cells(start)))
    if is_title or columns == list(range(len(names))):
        return
    if len(weights) > 1:
        raise at(
            names_line, 'it is unclear which column holds the couplings; name one, and only one, "weight"'
        )
    for number in range(start, len(lines)):
        if lines[number].strip():
            row = cells(number)
            if any(row[len(names) :]) or not all(k < len(row) and len(row[k].split()) == 1 for k in columns):
                raise at(number, f"the values do not match the column names on line {names_line}")
            lines[number] = " ".join(row[k] for k in columns)
