from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike

from pyh2ad.base.checks import Complexes, Reals

ARITHMETIC_REVISION: int
CHECKS_THE_GIL: bool
MAX_LOOKS: int
MAX_SOURCES: int

def best_isa() -> int: ...
def available_isas() -> dict[str, int]: ...

class Array:
    @staticmethod
    def line(
        sizes: Sequence[int],
        subarrays: Sequence[int],
        spacing: float,
        phases: Reals | None,
        coherent: bool,
        gains: Complexes | None,
        error: float,
        /,
    ) -> Array: ...
    @staticmethod
    def vector(
        polarization: tuple[float, float] | None,
        physical_h: bool,
        fields: list[int],
        gains: Complexes | None,
        error: float,
        /,
    ) -> Array: ...
    @staticmethod
    def general(parts: Any, gains: Complexes | None, error: float, /) -> Array:
        """From an object whose attributes are the members of an `h2ad_general_array`."""
    def methods(self) -> list[str]: ...

def line_steering(array: Array, sines: Reals, /) -> Complexes: ...
def line_bound(array: Array, angles: Reals, snr: Reals, snapshots: float, /) -> Reals: ...
def general_steering(array: Array, directions: Reals, /) -> Complexes:
    """(n, channels), for (n, 2) azimuths and elevations."""

def general_bound(array: Array, directions: Reals, snr: Reals, snapshots: float, /) -> Reals: ...
def pattern_basis(angles: int, order: int, directions: Reals, /) -> Reals: ...

class Options:
    def __init__(
        self,
        *,
        isa: int,
        sources: int,
        smoothing: int,
        noise_bandwidth: float,
        full_scale: float,
        power_spread_db: float | None,
        view: Sequence[Sequence[float]] | None,
        keep_dc: bool,
    ) -> None: ...
    @property
    def sources(self) -> int: ...

class Plan:
    def __init__(self, array: Array, options: Options, method: str, threads: int, /) -> None: ...
    def estimate(self, x: ArrayLike, /) -> Result: ...
    def from_covariance(self, matrices: ArrayLike, snapshots: float, /) -> Result: ...
    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals: ...

class Series:
    """Each block of its inputs is one look in time, and `batch` says whether those are more than
    one series. `lines` is empty, or has each of the `arrays` again as a hybrid line."""

    def __init__(
        self,
        arrays: Sequence[Array],
        lines: Sequence[Array],
        bandwidth: float,
        near_field: bool,
        options: Options,
        threads: int,
        /,
    ) -> None: ...
    def estimate(self, x: ArrayLike, batch: bool, /) -> Result: ...
    def from_covariance(self, matrices: ArrayLike, snapshots: float, batch: bool, /) -> Result: ...
    def spectrum(self, x: ArrayLike, batch: bool, directions: Reals, /) -> Reals: ...
    def bound(self, directions: Reals, distances: Reals, snr: Reals, snapshots: float, /) -> Reals:
        """(sources, 3), of azimuth, elevation and distance."""

def narrow_band(arrays: Sequence[Array], lines: Sequence[Array], /) -> float: ...

class Result:
    """What an estimator found. A batch's fields gain a leading axis, padded with NaN."""

    @property
    def angles(self) -> Reals:
        """Degrees, ascending: (n,), or (n, 2) as azimuth and elevation."""
    @property
    def std(self) -> Reals:
        """Each angle's standard error in degrees, from noise and the array's own errors."""
    @property
    def systematic_std(self) -> Reals:
        """The part of `std` that more blocks do not reduce; the two parts add in squares."""
    @property
    def snr_db(self) -> Reals: ...
    @property
    def polarization(self) -> Reals | None:
        """(n, 2) as gamma and eta for a vector sensor; None for a line array."""
    @property
    def polarization_degree(self) -> Reals | None:
        """(n,) the share of each source's power that has that polarization."""
    @property
    def distance(self) -> Reals | None:
        """With `near_field`, wavelengths from the array's middle; infinite for a far source."""
    @property
    def distance_std(self) -> Reals | None: ...
    @property
    def aliases(self) -> Reals:
        """Other directions that fit about as well."""
    @property
    def dead_channels(self) -> Any:
        """Those left out because they hear no source: a tuple, or a list of them for a batch."""
    @property
    def status(self) -> Any:
        """A Status, or an array of them for a batch."""
    @property
    def reason(self) -> Any:
        """Why the status is not ok: a Reason or None, or an array of them for a batch."""
    @property
    def count(self) -> Any:
        """An int, or an array of them for a batch."""
    @property
    def clipped(self) -> Any:
        """The share of samples at full scale: a float, or an array of them for a batch."""
    @staticmethod
    def from_struct(array: Array, data: bytes, /) -> Result:
        """From the bytes of one `h2ad_result`, as this host lays it out."""
    def _mismatched(self, blocks: list[int], reason: int, /) -> Result:
        """A copy in which these blocks are a mismatch, for the reason with this code."""
    def _with_clipped(self, shares: Reals, /) -> Result: ...
    def __getitem__(self, block: int, /) -> Result: ...
    def __iter__(self) -> Iterator[Result]: ...
