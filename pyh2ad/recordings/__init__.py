"""Recordings' files: reading any radio's, and writing SigMF that carries its array."""

from pyh2ad.recordings.contents import RecordingWarning
from pyh2ad.recordings.writing import Recorder, write_recording

__all__ = ["Recorder", "RecordingWarning", "write_recording"]
