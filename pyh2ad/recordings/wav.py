"""WAV files and their like, in which each channel's I and Q are two of the file's."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.words import counted
from pyh2ad.recordings.components import split
from pyh2ad.recordings.contents import Capture, Contents, Request, damaged
from pyh2ad.recordings.samples import Axes, StoredSource

# The library left-justifies these in int16, so that clipping is still seen.
_WORDS = ("PCM_16", "PCM_U8", "PCM_S8")
_WIDE = {"PCM_24": "float32", "FLOAT": "float32", "PCM_32": "float64", "DOUBLE": "float64"}


class _Sound:
    """(frames, the file's channels)."""

    def __init__(self, path: Path) -> None:
        import soundfile

        with damaged("a WAV file", soundfile.SoundFileError):
            self._file = file = soundfile.SoundFile(path)
        if file.subtype not in (*_WORDS, *_WIDE):
            raise ValueError(f"its samples are coded as {file.subtype}, which loses their phases")
        self.shape: tuple[int, ...] = file.frames, file.channels
        self.dtype = np.dtype(_WIDE.get(file.subtype, "int16"))
        self.sample_rate = float(file.samplerate)
        self._last: tuple[range, NDArray[Any]] | None = None

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        """I and Q are asked for in turn, so the last run is kept."""
        frames = range(self.shape[0])[index[0]]
        if self._last is None or self._last[0] != frames:
            self._file.seek(frames.start)
            self._last = frames, self._file.read(len(frames), self.dtype.name, always_2d=True)
        return self._last[1][:, index[1]]


def read_wav(path: Path, request: Request) -> Contents:
    sound = _Sound(path)
    snapshots, columns = sound.shape
    if columns % 2:
        raise ValueError(
            f"it has {counted(columns, 'channel')} of real-valued samples, and each "
            "antenna needs two: I and Q"
        )
    if not snapshots:
        raise ValueError("it is empty")
    source = StoredSource(split(sound, 1, request.iq or "pairs"), Axes(None, 1, 0))
    return Contents([Capture(source, 0, snapshots)], "WAV", sample_rate=sound.sample_rate)
