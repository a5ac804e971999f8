"""The cells of delimited text, as MATLAB (1+2i), NumPy ((1+2j)) and spreadsheets write them."""

import csv
import re

_NUMBER = r"(?:[\d.,]*\d\.?(?:e[+-]?\d+)?|nan|inf)"
_SPACED_SIGN = re.compile(rf" +([+-]) *(?={_NUMBER}[ij])", re.I)


def to_number(cell: str) -> complex:
    text = cell.strip().lower().replace("+-", "-").replace(",", ".").replace(" ", "")
    return complex(re.sub(r"i(?=\)?$)", "j", text) if "inf" in text else text.replace("i", "j"))


def is_complex(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    # Python reads a lone j as a number, but here it would be a heading.
    return re.search(r"[\d.nf][ij]$", cell.strip(" )").lower()) is not None


def split(line: str, delimiter: str) -> list[str]:
    """Less any empty cells at the end."""
    if delimiter == " ":
        return _SPACED_SIGN.sub(r"\1", line).split()
    cells = next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
