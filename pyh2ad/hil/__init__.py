"""Hardware-in-the-loop tests: does a board work, and if not, which part is broken?"""

from pyh2ad.hil.bench import Bench, load_bench
from pyh2ad.hil.outcome import Outcome, Verdict
from pyh2ad.hil.runner import CHECKS, HilRun

__all__ = ["CHECKS", "Bench", "HilRun", "Outcome", "Verdict", "load_bench"]
