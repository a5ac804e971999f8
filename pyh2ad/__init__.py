"""Direction finding with hybrid analog-digital arrays and electromagnetic vector sensors."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Python started in a checkout finds this folder first, but the compiled modules are installed.
__path__ = extend_path(__path__, __name__)

# Each name loads on first use, which keeps the import and the command lines quick to start.
_MODULES = {
    "Calibration": "calibration",
    "Estimator": "estimator",
    "HybridArray": "arrays",
    "Result": "_core",
    "Spectrum": "estimator",
    "Status": "status",
    "crlb": "bound",
    "estimate": "estimator",
    "stages": "stages",
    "Flaws": "simulation",
    "simulate": "simulation",
    "calibrate": "calibrating",
    "steered_code": "codes",
    "wide_code": "codes",
    "Board": "board",
    "VectorSensor": "vector",
    "Tracker": "tracking",
    "open_recording": "recordings",
    "load_array": "array_files",
    "save_array": "array_files",
    "sweep": "studies",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from pyh2ad import stages as stages
    from pyh2ad._core import Result as Result
    from pyh2ad.array_files import load_array as load_array
    from pyh2ad.array_files import save_array as save_array
    from pyh2ad.arrays import HybridArray as HybridArray
    from pyh2ad.board import Board as Board
    from pyh2ad.bound import crlb as crlb
    from pyh2ad.calibrating import calibrate as calibrate
    from pyh2ad.calibration import Calibration as Calibration
    from pyh2ad.codes import steered_code as steered_code
    from pyh2ad.codes import wide_code as wide_code
    from pyh2ad.estimator import Estimator as Estimator
    from pyh2ad.estimator import Spectrum as Spectrum
    from pyh2ad.estimator import estimate as estimate
    from pyh2ad.recordings import open_recording as open_recording
    from pyh2ad.simulation import Flaws as Flaws
    from pyh2ad.simulation import simulate as simulate
    from pyh2ad.status import Status as Status
    from pyh2ad.studies import sweep as sweep
    from pyh2ad.tracking import Tracker as Tracker
    from pyh2ad.vector import VectorSensor as VectorSensor


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pyh2ad' has no attribute {name!r}")
    module = import_module(f"pyh2ad.{_MODULES[name]}")
    globals()[name] = module if name == _MODULES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
