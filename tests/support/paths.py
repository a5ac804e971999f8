from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
RELEASED = ROOT / "tests" / "released" / "0.1.0"
