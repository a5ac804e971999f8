"""The options of an estimator, checked for the C core: on the host, or on a board."""

from typing import Any

from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base import isa
from pyh2ad.base.checks import flag, positive_number, real_array, real_number, whole_number


def _checked_view(view: ArrayLike) -> list[list[float]]:
    ranges = real_array("view", view)
    if ranges.shape != (2, 2):
        raise ValueError(
            "view must be ((azimuth_min, azimuth_max), (elevation_min, elevation_max))"
        )
    return [list(row) for row in ranges]


def checked_options(
    sources: int | None = None,
    smoothing: int | None = None,
    noise_bandwidth: float = 1.0,
    keep_dc: bool = False,
    power_spread_db: float | None = None,
    view: ArrayLike | None = None,
) -> dict[str, Any]:
    if power_spread_db is not None:
        power_spread_db = real_number("power_spread_db", power_spread_db, least=0)
    return {
        "sources": 0 if sources is None else whole_number("sources", sources),
        "smoothing": 0 if smoothing is None else whole_number("smoothing", smoothing),
        "noise_bandwidth": positive_number("noise_bandwidth", noise_bandwidth, most=1),
        "keep_dc": flag("keep_dc", keep_dc),
        "power_spread_db": power_spread_db,
        "view": None if view is None else _checked_view(view),
    }


def host_options(full_scale: float | None = None, **options: Any) -> _core.Options:
    full_scale = 0 if full_scale is None else positive_number("full_scale", full_scale)
    return _core.Options(isa=isa.code(), full_scale=full_scale, **checked_options(**options))
