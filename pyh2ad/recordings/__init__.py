"""Recordings from any radio, read as a stream of blocks, and SigMF that carries its array."""

from pyh2ad.recordings.contents import RecordingWarning
from pyh2ad.recordings.opening import open_recording
from pyh2ad.recordings.recording import Batch, Recording
from pyh2ad.recordings.writing import Recorder, write_recording

__all__ = [
    "Batch",
    "Recorder",
    "Recording",
    "RecordingWarning",
    "open_recording",
    "write_recording",
]
