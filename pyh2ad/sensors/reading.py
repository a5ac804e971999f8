"""How a calibration's recordings were read, which is how all that it corrects must be."""

from dataclasses import dataclass

from pyh2ad.base.checks import flag, real_array, whole_number

Span = tuple[float, float]
"""The least and the greatest offset from the centre frequency, in cycles a snapshot."""

WHOLE_BAND = (-0.5, 0.5)


def widened(band: Span) -> Span:
    """By its own width on each side, which is as far as what was measured in it is trusted."""
    low, high = band
    return max(2 * low - high, -0.5), min(2 * high - low, 0.5)


def in_words(band: Span, sample_rate: float | None) -> str:
    scale, unit = (sample_rate / 1e3, "kHz") if sample_rate else (1, "of the sample rate")
    return f"{band[0] * scale:z.5g} to {band[1] * scale:z.5g} {unit}"


@dataclass(frozen=True)
class Reading:
    channels: tuple[int, ...] | None = None
    """The file's channel for each gain; None for unknown."""
    conjugate: bool = False
    band: Span | None = None
    """Where the gains hold; None for everywhere."""
    selected: bool = False
    """`band` was picked out of the recordings, and is not merely where their signal lay."""

    def __post_init__(self) -> None:
        flag("conjugate", self.conjugate)
        flag("selected", self.selected)
        if self.channels is not None:
            if not isinstance(self.channels, tuple | list):
                raise ValueError(f"channels must be a list, not {self.channels!r}")
            channels = tuple(whole_number("a channel", each, least=0) for each in self.channels)
            object.__setattr__(self, "channels", channels)
        if self.band is not None:
            band = real_array("band", self.band)
            if band.shape != (2,) or not -0.5 <= band[0] < band[1] <= 0.5:
                raise ValueError("band must be two rising shares of the sample rate, within ±0.5")
            object.__setattr__(self, "band", tuple(band.tolist()))

    def covers(self, band: Span) -> bool:
        """A signal that was not picked out leaves it to the user where in `band` the next lies."""
        if self.band is None:
            return True
        if self.selected:
            low, high = widened(self.band)
            return low - 1e-9 <= band[0] and band[1] <= high + 1e-9
        return band[0] < self.band[1] and self.band[0] < band[1]

    def check_wiring(self, channels: tuple[int, ...], conjugate: bool) -> None:
        if self.channels is None:
            return
        if channels != self.channels:
            then, now = (",".join(map(str, each)) for each in (self.channels, channels))
            raise ValueError(
                f"the calibration's gains belong to the file's channels {then:.80}, but {now:.80} "
                "are read: give calibrate the same --channels"
            )
        if conjugate != self.conjugate:
            raise ValueError(
                f"the calibration was measured with{'' if self.conjugate else 'out'} --conjugate: "
                "give it to both commands, or to neither"
            )

    def check_band(self, band: Span, sample_rate: float | None) -> None:
        if self.band is None or self.covers(band):
            return
        then, now = in_words(self.band, sample_rate), in_words(band, sample_rate)
        raise ValueError(
            f"the calibration was measured in the band from {then}, but {now} is read, "
            "where the channels' delays may turn their phases: give the same --offset and "
            "--bandwidth, or calibrate from a noise source, or with its --delays"
        )
