"""The cells of delimited text, as MATLAB (1+2i), NumPy ((1+2j)) and spreadsheets write them."""

import csv
import re

COMMENT = re.compile(r"%|#(?!DIV/0|N/A|NAME|NULL|NUM|REF|VALUE)")
"""A spreadsheet's errors start with # too."""

_NUMBER = r"(?:[\d.,]*\d\.?(?:e[+-]?\d+)?|nan|inf)"
_SPACED_SIGN = re.compile(rf" +([+-]) *(?={_NUMBER}[ij])", re.I)


def to_number(cell: str) -> complex:
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    text = text.replace("+-", "-").replace(",", ".").replace(" ", "")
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


def out_of_order(headings: list[str]) -> bool:
    """Whether they are one name with numbers that do not rise, as in ch1, ch10, ch2."""
    matches = [re.fullmatch(r"(\D*)(\d{1,9})(\D*)", heading.strip()) for heading in headings]
    numbered = [((match[1], match[3]), int(match[2])) for match in matches if match]
    alike = len(numbered) == len(headings) and len({name for name, _ in numbered}) == 1
    return alike and numbered != sorted(numbered)
