"""Direction finding with hybrid analog-digital arrays and electromagnetic vector sensors."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Python started in a checkout finds this folder first, but the compiled modules are installed.
__path__ = extend_path(__path__, __name__)

# Each name loads on first use, which keeps the import and the command lines quick to start.
_MODULES = {
    "Array": "sensors.general",
    "Calibration": "sensors.gains",
    "Estimator": "estimation.estimator",
    "HybridArray": "sensors.hybrid",
    "Reason": "base.status",
    "Result": "_core",
    "Spectrum": "estimation.estimator",
    "Status": "base.status",
    "crlb": "estimation.bound",
    "estimate": "estimation.estimator",
    "stages": "stages",
    "Flaws": "simulation",
    "simulate": "simulation",
    "calibrate": "calibration.from_samples",
    "beam_code": "sensors.codes",
    "search_codes": "sensors.codes",
    "steered_code": "sensors.codes",
    "wide_code": "sensors.codes",
    "Board": "board",
    "VectorSensor": "sensors.vector",
    "Tracker": "estimation.tracking",
    "open_recording": "analysis.opening",
    "scan": "analysis.scanning.scanner",
    "Scanner": "analysis.scanning.scanner",
    "locate": "analysis.locating.fix",
    "Fix": "analysis.locating.fix",
    "deswitch": "analysis.switching",
    "load_array": "array_files",
    "save_array": "array_files",
    "sweep": "studies",
}
__all__ = list(_MODULES)
# The manual shows these too, so `pyh2ad.vector.assign` needs no import of its own.
_SUBMODULES = (
    *("array_files", "board", "live", "networks", "recordings"),
    *("simulation", "studies", "training", "vector"),
)

if TYPE_CHECKING:
    from pyh2ad import stages as stages
    from pyh2ad._core import Result as Result
    from pyh2ad.analysis.locating.fix import Fix as Fix
    from pyh2ad.analysis.locating.fix import locate as locate
    from pyh2ad.analysis.opening import open_recording as open_recording
    from pyh2ad.analysis.scanning.scanner import Scanner as Scanner
    from pyh2ad.analysis.scanning.scanner import scan as scan
    from pyh2ad.analysis.switching import deswitch as deswitch
    from pyh2ad.array_files import load_array as load_array
    from pyh2ad.array_files import save_array as save_array
    from pyh2ad.base.status import Reason as Reason
    from pyh2ad.base.status import Status as Status
    from pyh2ad.board import Board as Board
    from pyh2ad.calibration.from_samples import calibrate as calibrate
    from pyh2ad.estimation.bound import crlb as crlb
    from pyh2ad.estimation.estimator import Estimator as Estimator
    from pyh2ad.estimation.estimator import Spectrum as Spectrum
    from pyh2ad.estimation.estimator import estimate as estimate
    from pyh2ad.estimation.tracking import Tracker as Tracker
    from pyh2ad.sensors.codes import beam_code as beam_code
    from pyh2ad.sensors.codes import search_codes as search_codes
    from pyh2ad.sensors.codes import steered_code as steered_code
    from pyh2ad.sensors.codes import wide_code as wide_code
    from pyh2ad.sensors.gains import Calibration as Calibration
    from pyh2ad.sensors.general import Array as Array
    from pyh2ad.sensors.hybrid import HybridArray as HybridArray
    from pyh2ad.sensors.vector import VectorSensor as VectorSensor
    from pyh2ad.simulation import Flaws as Flaws
    from pyh2ad.simulation import simulate as simulate
    from pyh2ad.studies import sweep as sweep


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"pyh2ad.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'pyh2ad' has no attribute {name!r}")
    module = import_module(f"pyh2ad.{_MODULES[name]}")
    globals()[name] = module if name == _MODULES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
