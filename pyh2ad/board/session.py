"""A board's settings as the host last made them, and their return after a reset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pyh2ad._abi import lib
from pyh2ad.board.codec import Message
from pyh2ad.board.errors import LinkError, SessionLost
from pyh2ad.board.link import Link
from pyh2ad.board.records import Codes, Description, Settings, pack_calibration, unpack_calibration
from pyh2ad.board.scene import Scene
from pyh2ad.board.transfers import Transfers
from pyh2ad.sensors.gains import Calibration

T = TypeVar("T")

_RESETS_IN_A_ROW = 4
_REMEMBERED_SETTINGS = 1024


class Session:
    """All but `run` must be called from within `run`."""

    description: Description
    settings: Settings

    def __init__(self, link: Link) -> None:
        self.link, self._transfers = link, Transfers(link)
        self.read = self._transfers.read
        self.tone: int = lib.H2AD_TONE_OFF
        self.second_tone = False
        self.scene: Scene | None = None
        self.history: dict[int, Settings] = {}
        """By the board's serial number, for blocks that were streamed before a change."""
        self.generation = 0
        """Counts the times that the board was set up again, which stops any stream."""
        self._estimator: dict[str, Any] | None = None
        self._injected: bytes | None = None
        self._pending: Callable[[], None] | None = self._learn
        self.run(lambda: None)

    def forget(self) -> None:
        """Set the board up again before the next request."""
        self._pending = self._pending or self._restore

    def run(self, work: Callable[[], T]) -> T:
        """Do `work`; if the board resets, set it up again and start `work` over."""
        for _ in range(_RESETS_IN_A_ROW):
            try:
                if self._pending:
                    self._pending()
                    self._pending = None
                return work()
            except SessionLost:
                self.link.counters.resets += 1
                self.forget()
            except ValueError:  # a refusal
                raise
            except BaseException:
                self.forget()  # nobody knows whether the last request ran
                raise
        raise LinkError(f"the board on {self.link.name} keeps resetting: check its power supply")

    def set_codes(self, codes: Codes) -> None:
        if codes.shape != self.settings.codes.shape:
            self._injected = None  # the board lets go of a block of other looks
        self._note(self._transfers.write(lib.H2AD_REGION_CODES, codes.tobytes()), codes=codes)

    def set_calibration(self, calibration: Calibration | None) -> None:
        reply = self._transfers.write(lib.H2AD_REGION_CALIBRATION, pack_calibration(calibration))
        self._note(reply, calibration=calibration)

    def read_calibration(self) -> Calibration | None:
        return unpack_calibration(self.read(lib.H2AD_REGION_CALIBRATION))

    def set_gain(self, gain_db: float) -> None:
        self._note(self.link.request(lib.H2AD_SET_GAIN, gain_db=gain_db))

    def set_tone(self, tone: int) -> None:
        self.link.request(lib.H2AD_SET_TONE, tone=tone)
        self.tone = tone

    def tune_tone(self, second: bool) -> None:
        self.link.request(lib.H2AD_TUNE_TONE, second_tone=second)
        self.second_tone = second

    def set_scene(self, scene: Scene | None) -> None:
        scenario = {"restore": True} if scene is None else scene._native[0]
        reply = self.link.request(lib.H2AD_SET_SCENE, scenario=scenario)
        if scene is not None:
            scene.start = reply.next_block
        self.scene = scene

    def set_estimator(self, choice: dict[str, Any]) -> None:
        """A board plans anew for each choice, so the same one is not sent again."""
        if choice != self._estimator:
            self.link.request(lib.H2AD_SET_ESTIMATOR, estimator=choice)
            self._estimator = choice

    def acquire(
        self, command: int, acquisition: dict[str, Any], samples: bytes | None = None
    ) -> Message:
        """Run a command on a new capture, or on these samples, which are sent only once."""
        if samples != self._injected:
            self._injected = None
            if samples is not None:
                reply = self._transfers.write_and_request(
                    lib.H2AD_REGION_SAMPLES, samples, command, acquisition=acquisition
                )
                self._injected = samples
                return reply
        return self.link.request(command, acquisition=acquisition)

    def _note(self, reply: Message, **changes: Any) -> None:
        self.settings = replace(self.settings, gain_db=reply.settings.gain_db, **changes)
        self.history[reply.settings.serial] = self.settings
        if len(self.history) > _REMEMBERED_SETTINGS:
            del self.history[next(iter(self.history))]

    def _greet(self) -> tuple[Message, Description]:
        hello = self.link.hello()
        self._transfers.start(hello.description.buffer_bytes)
        return hello, Description.read(hello.description, self.read)

    def _learn(self) -> None:
        hello, self.description = self._greet()
        codes = np.frombuffer(self.read(lib.H2AD_REGION_CODES), np.uint8)
        if len(codes) > (antennas := self.description.array.antennas):
            codes = codes.reshape(-1, antennas)
        self.settings = Settings(self.description, codes, 0.0, self.read_calibration())
        self._note(hello)

    def _restore(self) -> None:
        if self._greet()[1] != self.description:
            raise LinkError(f"another board, or other firmware, is now on {self.link.name}")
        self.generation += 1
        self._estimator = self._injected = None
        self.history.clear()
        if self.description.gain_range_db is not None:
            self.set_gain(self.settings.gain_db)
        if self.description.shifter_bits:
            self.set_codes(self.settings.codes)
        self.set_calibration(self.settings.calibration)
        if self.tone != lib.H2AD_TONE_OFF:
            self.set_tone(self.tone)
        if self.second_tone:
            self.tune_tone(True)
        if self.scene is not None:
            self.set_scene(self.scene)
