"""The front end's ADC in plain Python, with every operation rounded to single precision."""

import struct


def single(x):
    """A double holds the sum or product of two floats closely enough to round it once more."""
    return struct.unpack("f", struct.pack("f", x))[0]


def code(level, bits):
    """The nearest two's-complement code, ties to even, left-justified in 16 bits."""
    side = 2 ** (bits - 1)
    return max(-side, min(side - 1, round(level * side))) * 2 ** (16 - bits)


def convert(sample, bits, i_offset, q_offset, q_gain, q_leak):
    """One complex sample, with full scale 1, as int16 I and Q."""
    i = single(sample.real + i_offset)
    q = single(single(single(q_gain * sample.imag) + single(q_leak * sample.real)) + q_offset)
    return [code(i, bits), code(q, bits)]
