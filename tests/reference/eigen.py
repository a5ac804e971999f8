import math

from reference import tridiagonal
from reference.elementary import normaliser
from reference.products import LANES, conj_times, dot, hermitian_product, lane_sum, times, trace


def reflection(row):
    """(v, tau, beta) for the column that mirrors this row."""
    v = [(re, -im) for re, im in row]
    square = lane_sum([re * re + im * im for re, im in v])
    if square < 1e-140:
        return v, (0.0, 0.0), 0.0
    last_re, last_im = v[-1]
    beta = math.copysign(math.sqrt(square), -last_re)
    re, im = square - beta * last_re, -beta * last_im
    scale = 1.0 / (re * re + im * im)
    v[-1] = (last_re - beta, last_im)
    return v, (re * scale, -im * scale), beta


def reflect_block(matrix, v, tau):
    product = hermitian_product(matrix, v)
    half = 0.5 * (tau[0] * tau[0] + tau[1] * tau[1]) * dot(v, product)[0]
    turned = [conj_times(tau, p) for p in product]
    w = [(p[0] - half * x[0], p[1] - half * x[1]) for p, x in zip(turned, v, strict=True)]
    for j in range(len(v)):
        for i in range(len(v)):
            a, b, (re, im) = conj_times(v[i], w[j]), conj_times(w[i], v[j]), matrix[j][i]
            matrix[j][i] = (re - (a[0] + b[0]), im - (a[1] + b[1]))


def reflect_back(real, reflections):
    x = [(value, 0.0) for value in real]
    for v, tau in reflections:
        amount = conj_times(tau, dot(v, x[: len(v)]))
        for i, (re, im) in enumerate(times(amount, entry) for entry in v):
            x[i] = (x[i][0] - re, x[i][1] - im)
    return x


def eigen(matrix, count):
    """The `count` largest eigenvalues and their vectors."""
    matrix = [list(row) for row in matrix]
    n = len(matrix)
    e, reflections = [0.0] * n, []
    for m in range(n - 1, 0, -1):
        v, tau, e[m - 1] = reflection(matrix[m][:m])
        reflections.insert(0, (v, tau))
        if m > 1:
            reflect_block(matrix, v, tau)
    d = [matrix[i][i][0] for i in range(n)]
    bound = max(abs(d[i]) + (abs(e[i - 1]) + abs(e[i])) for i in range(n))
    scale = normaliser(bound)
    d, e = [x * scale for x in d], [x * scale for x in e]
    values = tridiagonal.largest(d, e, bound * scale) if count == 1 else None
    values = values or tridiagonal.values(d, e)[:count]
    vectors = [reflect_back(real, reflections) for real in tridiagonal.vectors(d, e, values)]
    return [value / scale for value in values], vectors


def dominant(matrix):
    """The largest eigenvalue's vector by power iteration, or None without a proof."""
    n, whole = len(matrix), trace(matrix)
    flat = [entry for row in matrix for entry in row + [(0.0, 0.0)] * (-n % LANES)]
    square = dot(flat, flat)[0]
    strongest = max(range(n), key=lambda i: matrix[i][i][0])
    x = [(1.0 / whole * re, -1.0 / whole * im) for re, im in matrix[strongest]]
    x[strongest] = (x[strongest][0] - 1.0 / whole * (whole / n), x[strongest][1])
    before, product = [(0.0, 0.0)] * n, hermitian_product(matrix, x)

    def step(shift, gain, momentum):
        after = [
            tuple(gain * p[k] - (gain * shift * now[k] + momentum * old[k]) for k in (0, 1))
            for p, now, old in zip(product, x, before, strict=True)
        ]
        return after, x, hermitian_product(matrix, after)

    for _ in range(2):
        x, before, product = step(whole / n, 1.0 / whole, 0.0)
    length = dot(x, x)[0] + 1e-100
    quotient = dot(x, product)[0] / length
    others = (whole - quotient) / (n - 1)
    lead, rounding = quotient - others, 1e-14 * square
    rest = square - quotient * quotient - (n - 1) * others * others
    spread = math.sqrt(max(rest, 0.0) + rounding)
    if not spread < 0.7 * lead:
        return None
    residual = dot(product, product)[0] / length - quotient * quotient
    ratio = spread / lead
    error = 2.0 * math.sqrt(max(residual, 0.0) + rounding) / (lead - spread)
    for momentum in [0.0, 0.5] + [0.25] * 30:
        if error <= 1e-5 * ratio:
            break
        x, before, product = step(others, 1.0 / lead, momentum * ratio * ratio)
        error *= ratio / (1.0 + math.sqrt(1.0 - ratio * ratio))
    scale = math.sqrt(1.0 / dot(x, x)[0])
    return [(re * scale, im * scale) for re, im in x]
