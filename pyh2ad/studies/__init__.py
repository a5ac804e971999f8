"""Monte Carlo studies: sweeps, array design, and the papers' figures."""

from pyh2ad.studies.results import Results
from pyh2ad.studies.runner import sweep
from pyh2ad.studies.study import Study

__all__ = ["Results", "Study", "sweep"]
