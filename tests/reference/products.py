"""Sums in the C core's order."""

LANES = 8


def total(terms):
    """Left to right: Python's own `sum` compensates for rounding."""
    result = 0.0
    for term in terms:
        result += term
    return result


def lane_sum(terms):
    p = [total(terms[lane::LANES]) for lane in range(LANES)]
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]))


def real_dot(a, b):
    terms = [x * y for x, y in zip(a, b, strict=True)]
    whole = len(terms) - len(terms) % 4
    p = [total(terms[lane:whole:4]) for lane in range(4)]
    return total([(p[0] + p[2]) + (p[1] + p[3]), *terms[whole:]])


def times(a, b):
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def conj_times(a, b):
    return a[0] * b[0] + a[1] * b[1], a[0] * b[1] - a[1] * b[0]


def dot(a, b):
    """aᴴ b"""
    products = [conj_times(x, y) for x, y in zip(a, b, strict=True)]
    return lane_sum([re for re, _ in products]), lane_sum([im for _, im in products])


def add_conjugated(start, entries, x):
    """start + entriesᴴ x, a product at a time, for as many as x has."""
    re, im = start
    for a, b in zip(entries, x, strict=False):
        re, im = (re + a[0] * b[0]) + a[1] * b[1], (im + a[0] * b[1]) - a[1] * b[0]
    return re, im


def hermitian_product(matrix, x):
    """The leading len(x) by len(x) block times x."""
    return [add_conjugated((0.0, 0.0), [row[i] for row in matrix], x) for i in range(len(x))]


def trace(matrix):
    return total(row[i][0] for i, row in enumerate(matrix))


def scaled(matrix, factor):
    return [[(re * factor, im * factor) for re, im in row] for row in matrix]
