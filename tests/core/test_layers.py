"""The C core's folders include only those before them, as docs/architecture.md draws them."""

import re

from support.paths import ROOT

SOURCE = ROOT / "csrc" / "src"
LAYERS = [
    *("base", "numerics", "kernels", "core", "manifold", "fit"),
    *("decide", "vector", "methods", "series", "networks", "tracking"),
]
ANY_MANIFOLD = {"manifold/manifold.h", "manifold/grid.h"}


def includes():
    for path in sorted(SOURCE.glob("*/*.[ch]")):
        for header in re.findall(r'#include "(\w+/\w+\.h)"', path.read_text(encoding="utf-8")):
            if not header.startswith("h2ad/"):
                yield path.relative_to(SOURCE), header


def test_a_folder_includes_only_those_before_it():
    assert {path.name for path in SOURCE.iterdir()} == set(LAYERS)
    upward = [
        (str(path), header)
        for path, header in includes()
        if LAYERS.index(header.split("/")[0]) > LAYERS.index(path.parent.name)
    ]
    assert upward == []


def test_the_engine_sees_no_one_manifold():
    engine = {header for path, header in includes() if path.parent.name in ("fit", "decide")}
    assert {header for header in engine if header.startswith("manifold/")} == ANY_MANIFOLD
