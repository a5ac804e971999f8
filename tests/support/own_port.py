"""A port of the firmware whose radio is plain NumPy, and shares nothing with the simulator."""

import os
import select
import threading
import tty
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic_ns

import numpy as np

from pyh2ad._abi import ffi, lib
from pyh2ad.board import Board
from support.boards import PATIENCE_S

BITS, FULL_SCALE, MAX_SNAPSHOTS, MEMORY = 6, 32764, 1024, 1 << 22
TONES = (-0.11, -0.07)


@dataclass
class Radio:
    """A line of `channels` subarrays of `size`, with 14-bit ADCs and 6-bit shifters. Its channels
    differ in noise, and its emitter is narrow. `faults` are named as the simulator's are."""

    size: int
    channels: int
    seed: int = 0
    angle: float | None = None
    snr_db: float = 12.0
    faults: dict = field(default_factory=dict)
    dc: float = 0.003

    def __post_init__(self):
        self.rng = rng = np.random.default_rng([self.seed, 77])
        antennas = self.size * self.channels

        def errors(count, db, degrees):
            turns = np.radians(rng.uniform(-degrees, degrees, count))
            return 10 ** (rng.uniform(-db, db, count) / 20) * np.exp(1j * turns)

        self.antennas, self.gains = errors(antennas, 0.5, 5), errors(self.channels, 0.7, 180)
        self.noise = np.abs(errors(self.channels, 0.5, 0))
        self.offsets = self.dc * FULL_SCALE * errors(self.channels, 0, 180)
        self.codes, self.tone, self.second = np.zeros(antennas), lib.H2AD_TONE_OFF, False

    def gaussian(self, *shape):
        return self.rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)

    def signals(self, length):
        time, places = np.arange(length), np.arange(len(self.codes))
        if self.tone != lib.H2AD_TONE_OFF:
            fed = (places // self.size == self.tone) | (self.tone == lib.H2AD_TONE_ALL)
            return np.outer(
                fed, 8 * np.exp(2j * np.pi * (TONES[self.second] * time + self.rng.random()))
            )
        if self.angle is None:
            return np.zeros((len(places), length))
        wave = np.exp(
            1j * (0.9 * time + np.cumsum(self.rng.normal(0, 0.2, length)) + 7 * self.rng.random())
        )
        front = np.exp(1j * np.pi * places * np.sin(np.radians(self.angle)))
        return 10 ** (self.snr_db / 20) * np.outer(front, wave)

    def capture(self, snapshots):
        faults, length = self.faults, snapshots + 1
        sign = 1 if "reversed-shifters" in faults else -1
        weights = self.antennas * np.exp(sign * 2j * np.pi * self.codes / 2**BITS)
        heard = (weights[:, None] * self.signals(length)).reshape(self.channels, self.size, -1)
        z = heard.sum(axis=1) / np.sqrt(self.size)
        if "crosstalk" in faults:  # one way, with a phase, and ahead of the noise
            z[1] += 10 ** (faults["crosstalk"] / 20) * np.exp(2j) * z[0]
        z = 200 * self.gains[:, None] * (z + self.noise[:, None] * self.gaussian(*z.shape))
        if "dead-channel" in faults:
            z[faults["dead-channel"]] = 3 * self.gaussian(length)
        if "skew" in faults:
            z[faults["skew"]] = np.roll(z[faults["skew"]], 1)
        z = z[:, 1:] + self.offsets[:, None] + faults.get("dc", 0) * FULL_SCALE
        pairs = np.stack([z.real * 10 ** (faults.get("iq-imbalance", 0) / 20), z.imag], axis=-1)
        pairs = pairs[..., ::-1] if "conjugate" in faults else pairs
        words = np.clip(4 * np.rint(pairs / 4), -32768, FULL_SCALE).astype(np.int32)
        return (words + 32768 * ("offset-binary" in faults)).astype(np.int16)


class Port:
    """The firmware over a `Radio`. Samples land in a buffer only at their capture's end."""

    def __init__(self, radio, line=None, dma=False, codes=None, buffer_bytes=0):
        self.radio, self.line, self.kept, self.begun = radio, line, [], None
        self.overlaps = 0
        subarrays = {"subarray_size": [radio.size], "subarrays": [radio.channels]}
        self.config = config = ffi.new("h2ad_board_config *")
        config.array.line = {"groups": 1, "spacing": 0.5} | subarrays
        config.name, config.serial_number = self.keep(b"own port\0"), self.keep(b"A-17\0")
        config.methods = lib.h2ad_line_methods
        config.schedules = lib.h2ad_board_schedules()
        config.full_scale, config.max_snapshots = FULL_SCALE, MAX_SNAPSHOTS
        config.shifter_bits, config.tone_frequency = BITS * (radio.size > 1), TONES[0]
        buffer = np.zeros((radio.channels, MAX_SNAPSHOTS, 2), np.int16)
        config.samples, config.spare_samples = self.keep(buffer), self.keep(buffer)
        if codes is not None:
            config.codes, config.looks = self.keep(codes), len(codes)
        if "uncalibrated" in radio.faults:
            radio.gains = np.abs(radio.gains) * np.exp(2j * np.arange(radio.channels) ** 2)
        else:
            config.array.calibration_re = self.keep(radio.gains.real)
            config.array.calibration_im = self.keep(radio.gains.imag)
        self.attach(config.system, "receive", "send", "clock_ns")
        self.attach(config.radio, "capture", "set_codes", *["begin_capture", "end_capture"] * dma)
        if radio.angle is None:
            self.attach(config.radio, "set_tone", "tune_tone")
            config.radio.routes_tone = radio.size == 1
        config.system.buffer_bytes, self.memory = buffer_bytes, self.keep(bytes(MEMORY))
        self.boot()

    def boot(self):
        made = ffi.new("h2ad_board **")
        assert not lib.h2ad_board_init(self.config, self.memory, MEMORY, made)
        self.board = made[0]

    def keep(self, data):
        self.kept.append(copy := bytearray(data if isinstance(data, bytes) else data.tobytes()))
        return ffi.cast("void *", ffi.from_buffer(copy))

    def attach(self, table, *names):
        for name in names:
            method, kind = getattr(self, name), ffi.typeof(getattr(table, name))
            self.kept.append(ffi.callback(kind, lambda _, *rest, method=method: method(*rest)))
            setattr(table, name, self.kept[-1])

    def receive(self, into, capacity, wait_ns):
        if self.line is None or not select.select([self.line], [], [], min(wait_ns / 1e9, 0.02))[0]:
            return 0
        data = os.read(self.line, capacity)
        ffi.memmove(into, data, len(data))
        return len(data)

    def send(self, frame, length):
        os.write(self.line, ffi.buffer(frame, length))

    def clock_ns(self):
        return 5 if "stopped-clock" in self.radio.faults else monotonic_ns()

    def capture(self, block, samples, snapshots):
        return self.begin_capture(block, samples, snapshots) and self.end_capture()

    def begin_capture(self, block, samples, snapshots):
        self.overlaps += self.begun is not None
        self.begun = samples, self.radio.capture(snapshots).tobytes()
        ffi.memmove(samples, bytes(len(self.begun[1])), len(self.begun[1]))
        return True

    def end_capture(self):
        (samples, data), self.begun = self.begun, None
        ffi.memmove(samples, data, len(data))
        return True

    def set_codes(self, codes):
        self.overlaps += self.begun is not None
        self.radio.codes = np.array(list(codes[0 : len(self.radio.codes)]), float)
        return True

    def set_tone(self, channel):
        self.radio.tone = channel
        return True

    def tune_tone(self, second):
        self.radio.second = second
        return True


@contextmanager
def own_board(radio, **options):
    """A `Board` on a new `Port`, which is served behind a pseudo-terminal."""
    master, slave = os.openpty()
    tty.setraw(slave)
    port, done = Port(radio, master, **options), threading.Event()

    def serve():
        while not done.is_set():
            lib.h2ad_board_poll(port.board)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        with Board(os.ttyname(slave), timeout=PATIENCE_S) as board:
            yield board
    finally:
        done.set()
        thread.join()
        os.close(master)
        os.close(slave)
    assert port.overlaps == 0
