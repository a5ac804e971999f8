import math
from math import factorial

TWO_PI = 2.0 * math.pi
DEGREES = 180.0 / math.pi
LN2_HIGH = float.fromhex("0x1.62e42ffp-1")
LN2_LOW = float.fromhex("-0x1.718432a1b0e26p-35")
ATAN_KNOTS = [0.0, 0.24497866312686414, 0.4636476090008061, 0.6435011087932844, math.pi / 4]


def nearest(x):
    return float(round(x))


def normaliser(x):
    """The power of two that takes x into [1, 2)."""
    return math.ldexp(1.0, 1 - math.frexp(x)[1]) if x else 2.0**1023


def horner(coefficients, x):
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def cis(turns):
    fraction = turns - nearest(turns)
    quarters = nearest(4.0 * fraction)
    x = (fraction - 0.25 * quarters) * TWO_PI
    square = x * x
    s = x + x * square * horner([(-1) ** k / factorial(2 * k + 1) for k in range(7, 0, -1)], square)
    c = 1.0 + square * horner([(-1) ** k / factorial(2 * k) for k in range(8, 0, -1)], square)
    return [(c, s), (-s, c), (-c, -s), (s, -c)][int(quarters) % 4]


def atan2(y, x):
    if x == y == 0:
        return 0.0
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y))
    k = int(4.0 * ratio + 0.5)
    t = (ratio - 0.25 * k) / (1.0 + ratio * (0.25 * k))
    series = horner([(-1) ** j / (2 * j + 1) for j in range(8, 0, -1)], t * t)
    angle = ATAN_KNOTS[k] + (t + t * (t * t) * series)
    angle = 0.5 * math.pi - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


def asin(x):
    return atan2(x, math.sqrt((1.0 - x) * (1.0 + x)))


def log(x):
    mantissa, exponent = math.frexp(x)
    if 2 * mantissa <= 1.4142135623730951:
        mantissa, exponent = 2 * mantissa, exponent - 1
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    even, odd = (horner([1 / k for k in range(top, 1, -4)], square * square) for top in (19, 21))
    half = s + s * square * (even + square * odd)
    return exponent * LN2_HIGH + (2.0 * half + exponent * LN2_LOW)


def exp(x):
    exponent = nearest(x * 1.4426950408889634)
    rest = (x - exponent * LN2_HIGH) - exponent * LN2_LOW
    return math.ldexp(horner([1 / factorial(k) for k in range(13, -1, -1)], rest), int(exponent))
