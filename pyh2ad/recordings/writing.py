"""Writing SigMF that carries the array, its phases and any truth."""

import json
import tarfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from pyh2ad import __version__
from pyh2ad.array_files import array_to_dict
from pyh2ad.base.checks import positive_number, real_array, real_number, unmasked
from pyh2ad.base.files import PathLike, claim_outputs, replacing
from pyh2ad.base.samples import Samples, as_complex, as_pairs, moved
from pyh2ad.recordings import extension, spatial
from pyh2ad.recordings.sigmf_files import ARCHIVES, DATA, META
from pyh2ad.sensors.schedule import by_look
from pyh2ad.sensors.sensor import Sensor

BARE = (".npy", ".npz", ".mat")
"""The extensions of files that get the samples alone."""

_SIGMF_VERSION = "1.2.0"
_DATATYPES = {"int16": "ci16_le", "complex64": "cf32_le", "complex128": "cf64_le"}
_REMEMBERED_CODES = 1024


def pair_of(path: PathLike) -> tuple[Path, Path]:
    """The metadata's and the data's names, from either or from their stem."""
    path = Path(path)
    stem = path.with_suffix("") if path.suffix.lower() in (META, DATA) else path
    return Path(f"{stem}{META}"), Path(f"{stem}{DATA}")


def _batch(samples: ArrayLike, array: Sensor) -> Samples:
    values = unmasked("samples", samples)
    if values.dtype.name not in _DATATYPES:
        raise TypeError(f"samples must be {', '.join(_DATATYPES)}, not {values.dtype}")
    if array.schedule is not None:
        looks, _ = by_look(array, values)
        values = looks.reshape(-1, *looks.shape[2:])
    pairs = as_pairs(values)
    if pairs.ndim not in (3, 4) or pairs.shape[-3::2] != (array.channels, 2) or not pairs.size:
        raise ValueError(f"a block is ({array.channels}, snapshots), not shape {values.shape}")
    return values if pairs.ndim == 4 else values[None]


def _global(
    array: Sensor, first: Samples, fields: Mapping[str, Any], capture: Mapping[str, Any]
) -> dict[str, Any]:
    placed = spatial.global_fields(capture)
    table = array_to_dict(array)
    if array.schedule is None:
        table.pop("phases_rad", None)
    return {
        "core:datatype": _DATATYPES[first.dtype.name],
        "core:version": _SIGMF_VERSION,
        "core:num_channels": array.channels,
        "core:recorder": f"pyh2ad {__version__}",
        "core:extensions": [
            {"name": extension.NAME, "version": extension.VERSION, "optional": True},
            *[spatial.EXTENSION] * bool(placed),
        ],
        **placed,
        extension.ARRAY: table,
        extension.SNAPSHOTS: first.shape[2],
        **fields,
    }


def _global_fields(sample_rate: float | None, noise_bandwidth: float | None) -> dict[str, Any]:
    fields = {}
    if sample_rate is not None:
        fields["core:sample_rate"] = positive_number("sample_rate", sample_rate, most=1e12)
    if noise_bandwidth is not None:
        fields[extension.NOISE_BANDWIDTH] = positive_number("noise_bandwidth", noise_bandwidth, 1)
    return fields


def _capture(
    frequency: float | None,
    gain_db: float | None,
    truth: ArrayLike | None,
    rate: ArrayLike | None = None,
) -> dict[str, Any]:
    capture: dict[str, Any] = {}
    if frequency is not None:
        capture["core:frequency"] = positive_number("frequency", frequency, most=1e12)
    if gain_db is not None:
        capture[extension.GAIN] = real_number("gain_db", gain_db)
    if truth is not None:
        angles = real_array("truth", truth)
        capture[extension.TRUE_ANGLES] = np.atleast_1d(angles).tolist()
        if rate is not None:
            rates = np.broadcast_to(real_array("rate", rate), np.atleast_1d(angles).shape)
            capture[extension.TRUE_RATE] = rates.tolist()
    return capture


def _phases(array: Sensor) -> list[float] | None:
    phases = array.phases_rad
    return None if phases is None or array.schedule else list(phases.tolist())


def _interleaved(batch: Samples) -> Any:
    little = np.asarray(batch, batch.dtype.newbyteorder("<"))
    return moved(little, lambda x: np.ascontiguousarray(x.swapaxes(1, 2))).data


def _json(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def _metadata(fields: Mapping[str, Any], capture: Mapping[str, Any]) -> bytes:
    body = f'{_json(fields)},\n"captures": [\n{_json(capture)}'
    return f"{extension.OPENING}{body}{extension.CLOSING}".encode()


def write_recording(
    path: PathLike,
    samples: ArrayLike | Iterable[ArrayLike],
    array: Sensor,
    *,
    frequency: float | None = None,
    sample_rate: float | None = None,
    gain_db: float | None = None,
    truth: ArrayLike | None = None,
    rate: ArrayLike | None = None,
    noise_bandwidth: float | None = None,
    simulation: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Path:
    """Write a SigMF pair, or by the extension a SigMF archive; a .npy, .npz or .mat file gets the
    samples alone. Gives the name to open.

    Args:
        samples: A block, a batch, or an iterable of either, such as a generator.
        truth: The sources' directions in the middle of the first block.
        rate: Their change, in degrees a block.
        noise_bandwidth: The share of the sample rate that the noise fills, if it is known.
        simulation: How the samples were made, for the record.
    """
    path = Path(path)
    name = path.name.lower()
    single = name.endswith(BARE + ARCHIVES[:3])
    if name.endswith((".csv", ".sigmf.zip", ".sigmf-collection")):
        raise ValueError(f"cannot write {path}: use {', '.join((META, *ARCHIVES[:3], *BARE))}")
    claim_outputs([path] if single else pair_of(path), force)
    fields = _global_fields(sample_rate, noise_bandwidth)
    if simulation is not None:
        fields[extension.SIMULATION] = simulation
    if truth is not None and rate is not None and array.looks > 1:
        # In the file each look is a block.
        rate = real_array("rate", rate) / array.looks
        truth = real_array("truth", truth) - rate * (array.looks - 1) / 2
    capture = {"core:sample_start": 0} | _capture(frequency, gain_db, truth, rate)
    still = truth is not None and not np.any(capture.get(extension.TRUE_RATE))
    source = np.array(capture[extension.TRUE_ANGLES]) if still else None
    capture |= spatial.capture_fields(array, frequency, source)
    if (phases := _phases(array)) is not None:
        capture[extension.PHASES] = phases
    parts: Any = [samples] if isinstance(samples, np.ndarray) else samples
    batches = _alike(_batch(part, array) for part in parts)
    if name.endswith(BARE):
        with replacing(path, force) as temporary:
            _write_bare(temporary, batches)
    elif single:
        with (
            replacing(path, force) as temporary,
            TemporaryDirectory(dir=temporary.parent) as folder,
        ):
            stem = path.name[: name.rindex(".sigmf")]
            _write_pair(pair_of(Path(folder, stem)), batches, array, fields, capture)
            mode: Any = "w" if name.endswith(".sigmf") else f"w:{name[-2:]}"
            with tarfile.open(temporary, mode, format=tarfile.PAX_FORMAT) as archive:
                archive.add(folder, stem, filter=_anonymous)
    else:
        path, data_path = pair_of(path)
        with replacing(path, force) as meta, replacing(data_path, force) as data:
            _write_pair((meta, data), batches, array, fields, capture)
    return path


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = 0o755 if member.isdir() else 0o644
    return member


def _check_alike(batch: Samples, kind: tuple[Any, ...]) -> None:
    if (batch.dtype.name, batch.shape[1:]) != kind:
        raise ValueError("all blocks of a recording must have one type and one length")


def _alike(batches: Iterable[Samples]) -> Iterable[Samples]:
    kind = None
    for batch in batches:
        _check_alike(batch, kind := kind or (batch.dtype.name, batch.shape[1:]))
        yield batch
    if kind is None:
        raise ValueError("there are no samples to write")


def _write_pair(
    paths: tuple[Path, Path],
    batches: Iterable[Samples],
    array: Sensor,
    fields: Mapping[str, Any],
    capture: Mapping[str, Any],
) -> None:
    blocks = 0
    with paths[1].open("wb") as data:
        for batch in batches:
            data.write(_interleaved(batch))
            blocks += len(batch)
    paths[0].write_bytes(
        _metadata(_global(array, batch, fields, capture), {extension.BLOCKS: blocks, **capture})
    )


def _write_bare(path: Path, batches: Iterable[Samples]) -> None:
    if path.suffix.lower() == ".npy":
        _write_npy(path, batches)
        return
    samples = np.concatenate(list(batches))
    with path.open("wb") as stream:
        if path.suffix.lower() == ".npz":
            np.savez(stream, samples=samples[0] if len(samples) == 1 else samples)
        else:
            from scipy.io import savemat

            pages = np.moveaxis(as_complex(samples), 0, 2)
            savemat(stream, {"samples": pages[..., 0] if len(samples) == 1 else pages})


def _write_npy(path: Path, batches: Iterable[Samples]) -> None:
    rest = iter(batches)
    first, second = next(rest), next(rest, None)
    with path.open("wb") as stream:
        if second is None:
            np.save(stream, first[0] if len(first) == 1 else first)
            return
        # NumPy pads a header so that its first axis can grow in place.
        header = {"descr": first.dtype.str, "fortran_order": False, "shape": first.shape}
        npy.write_array_header_1_0(stream, header)
        blocks = 0
        for batch in chain([first, second], rest):
            stream.write(np.ascontiguousarray(batch, first.dtype).data)
            blocks += len(batch)
        stream.seek(0)
        npy.write_array_header_1_0(stream, header | {"shape": (blocks, *first.shape[1:])})


class Recorder:
    """Adds blocks to a SigMF pair as they come, each as a capture with its own phases and gain.
    The pair opens whenever the process ends. Nothing is touched before the first block.

    `estimator` has the options of a live `Estimator`, for a replay to use.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        frequency: float | None = None,
        sample_rate: float | None = None,
        estimator: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> None:
        if Path(path).name.lower().endswith((*ARCHIVES, *BARE, ".csv")):
            raise ValueError(f"cannot record to {path}: only a {META} pair survives a kill")
        self.path, self._data_path = pair_of(path)
        claim_outputs([self.path, self._data_path], force)
        self.blocks = 0
        self._force, self._frequency = force, frequency
        options = estimator or {}
        share = None if estimator is None else options.get("noise_bandwidth", 1.0)
        self._fields = _global_fields(sample_rate, share)
        if kept := {key: options[key] for key in extension.ESTIMATOR_KEYS if key in options}:
            self._fields[extension.ESTIMATOR] = kept
        self._codes: dict[bytes, int] = {}
        self._files = ExitStack()

    def add(
        self,
        samples: ArrayLike,
        array: Sensor,
        *,
        number: int | None = None,
        moment: datetime | None = None,
        gain_db: float | None = None,
        truth: ArrayLike | None = None,
    ) -> None:
        """Add one block. `array` has its phases, and `number` counts dropped blocks too."""
        array.require_one_look("a recorder")
        batch = _batch(samples, array)
        if len(batch) != 1:
            raise ValueError("a recorder takes one block at a time")
        moment = (moment or datetime.now(UTC)).astimezone(UTC)
        capture = {
            "core:sample_start": self.blocks * batch.shape[2],
            "core:datetime": moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            extension.BLOCK: self.blocks if number is None else number,
            extension.BLOCKS: 1,
        } | _capture(self._frequency, gain_db, truth)
        if not self.blocks:
            capture |= spatial.capture_fields(array, self._frequency, None)
            self._start(batch, array, capture | self._code(array))
        else:
            _check_alike(batch, self._kind)
            # The samples go first: a kill between the two leaves only some that nothing names.
            self._data.write(_interleaved(batch))
            self._data.flush()
            self._meta.seek(-len(extension.CLOSING), 2)
            self._meta.write(f"\n,{_json(capture | self._code(array))}{extension.CLOSING}".encode())
            self._meta.flush()
        self.blocks += 1

    def _code(self, array: Sensor) -> dict[str, Any]:
        """A code that an earlier capture lists is named, which keeps the metadata small."""
        phases = array.phases_rad
        if phases is None:
            return {}
        if (key := phases.tobytes()) in self._codes:
            return {extension.PHASES_AS: self._codes[key]}
        if len(self._codes) < _REMEMBERED_CODES:
            self._codes[key] = self.blocks
        return {extension.PHASES: _phases(array)}

    def _start(self, batch: Samples, array: Sensor, capture: Mapping[str, Any]) -> None:
        self._kind = batch.dtype.name, batch.shape[1:]
        with (
            replacing(self.path, self._force) as meta,
            replacing(self._data_path, self._force) as data,
        ):
            data.write_bytes(_interleaved(batch))
            meta.write_bytes(_metadata(_global(array, batch, self._fields, capture), capture))
        self._data = self._files.enter_context(self._data_path.open("ab"))
        self._meta = self._files.enter_context(self.path.open("r+b"))

    def close(self) -> None:
        self._files.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
