"""The released manual's examples still run as they were written."""

import numpy as np
import pytest

from pyh2ad import HybridArray, load_array, sweep, wide_code
from pyh2ad.array_files import load_calibration
from pyh2ad.hil import load_bench
from support.manual import built_port, examples, run_console, run_python, with_examples
from support.native import require, run
from support.paths import RELEASED, ROOT
from support.stack import deepest_calls, stack_bound

MANUAL = RELEASED / "manual"
PAGES = sorted(MANUAL.iterdir())


@with_examples(PAGES, "python")
def test_python_examples_run(page, tmp_path):
    run_python(page, tmp_path)


@with_examples(PAGES, "console")
def test_console_examples_run(page, tmp_path):
    run_console(page, tmp_path)


@pytest.fixture
def toml(tmp_path):
    def saved(page, index=0):
        (tmp_path / "example.toml").write_text(examples(MANUAL / page, "toml")[index])
        return tmp_path / "example.toml"

    return saved


def test_the_array_file(toml):
    array = HybridArray((7, 11, 13), 16)
    assert load_array(toml("formats.md")) == array.with_phases(wide_code(array))


def test_the_calibration_file(toml):
    calibration = load_calibration(toml("formats.md", 1))
    np.testing.assert_array_equal(calibration.gains, [1, 0.02 + 1.04j, -0.97 + 0.11j])
    assert calibration.frequency == 868e6


def test_the_bench_file(toml):
    bench = load_bench(toml("board.md"))
    assert (bench.stimulus.kind, bench.stimulus.angle) == ("emitter", (23,))
    assert (bench.tolerances.shifter_deg, bench.budget.latency_ms) == (10, 250)


def test_the_study_file(toml):
    results = sweep(toml("studies.md"), trials=8, workers=1, progress=False)
    assert [(row["code"], row["snr_db"]) for row in results] == [
        (code, snr_db) for code in ("zero", "wide") for snr_db in range(-25, 11, 5)
    ]


def test_the_porting_guide(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-g -fcallgraph-info=su")
    monkeypatch.setenv("CCACHE_DISABLE", "1")  # it would not keep the graphs
    image = built_port(MANUAL / "porting.md", tmp_path)
    symbols = run("arm-none-eabi-nm", image)
    print(f"stack: at most {stack_bound(image):,} bytes")
    assert stack_bound(image) <= 18 * 1024, deepest_calls(image)
    assert "h2ad_board_poll" in symbols
    assert "h2ad_frontend" not in symbols


# What the page leaves to the reader. The block is a tone from broadside.
AROUND_THE_FRAGMENT = """
#include <h2ad/likelihood.h>
#include <math.h>
#include <stdio.h>
static int16_t samples[48][200][2];
static unsigned char memory[1 << 20], scratch[1 << 20];
int main(void) {
    size_t plan_bytes, scratch_bytes;
    const h2ad_plan *plan;
    h2ad_result result;
    for (int c = 0; c < 48; c++) {
        for (int t = 0; t < 200; t++) {
            const double size = 1000 * sqrt(c < 16 ? 7 : c < 32 ? 11 : 13);
            samples[c][t][0] = (int16_t)(size * cos(t));
            samples[c][t][1] = (int16_t)(size * sin(t));
        }
    }
    FRAGMENT
    printf("%d %.2f", result.count, fabs(result.sources[0].direction.angle));
}
"""


def test_the_c_library_without_cmake(tmp_path):
    require("cc")
    (fragment,) = examples(MANUAL / "c-library.md", "c")
    (tmp_path / "main.c").write_text(AROUND_THE_FRAGMENT.replace("FRAGMENT", fragment))
    flags = "-Icsrc/include -Icsrc/src -std=c11 -ffp-contract=off -fno-math-errno"
    sources = [tmp_path / "main.c", *ROOT.glob("csrc/src/*/*.c")]
    run("cc", *flags.split(), *sources, "-lm", "-o", tmp_path / "main", cwd=ROOT)
    assert run(tmp_path / "main") == "1 0.00"
