from reference.products import total


def covariance(channels):
    """Exact, in Python's integers, from each channel's list of (I, Q)."""

    def entry(a, b):
        pairs = list(zip(a, b, strict=True))
        re = sum(ai * bi + aq * bq for (ai, aq), (bi, bq) in pairs)
        im = sum(aq * bi - ai * bq for (ai, aq), (bi, bq) in pairs)
        return float(re), float(im)

    return [[entry(a, b) for b in channels] for a in channels]


def smooth(matrix, window):
    shifts = len(matrix) - window + 1

    def along(values):
        sums = [total(values[:shifts])]
        for i in range(len(values) - shifts):
            sums.append(sums[-1] + (values[i + shifts] - values[i]))
        return [(a + b) * (0.5 / shifts) for a, b in zip(sums, reversed(sums), strict=True)]

    out = [[None] * window for _ in range(window)]
    for lag in range(window):
        parts = zip(*(matrix[lag + i][i] for i in range(len(matrix) - lag)), strict=True)
        for i, (re, im) in enumerate(zip(*map(along, parts), strict=True)):
            out[i][lag + i] = (re, -im)
            out[lag + i][i] = (re, im)
    return out
