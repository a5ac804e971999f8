"""The most stack that the Cortex-M7 firmware can take, from the call graphs that gcc writes."""

import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

POINTER = "__indirect_call"
HARDWARE = r"/ports/.*:(?!main|start_board|reset_handler)"
# Where a call through a pointer can lead. The first row that matches the caller holds.
POINTERS = [
    (r":h2ad_board_poll$", rf"/board/src/.*:(h2ad_)?serve_|{HARDWARE}"),
    (r"/board/src/", HARDWARE),
    (r"/methods/run\.c", r"/methods/(?!run\.c).*:(?!spectrum$|h2ad_rooting_spectrum)"),
    (r"/core/plan\.c", r"/methods/.*:(make_plan|\w*refusal)$"),
    (r"/numerics/band\.c", r":h2ad_band_(apply|solve)$"),
    (r"/frontend/", r"/frontend/src/rows_lanes|/manifold/"),
    (r"/manifold/manifold\.c", r"/manifold/(?!manifold\.c)"),
    (r"/manifold/grid\.c", r"/manifold/.*:span$"),
    (r"/kernels/", r"/kernels/generic\.c"),
    (r"", r"/kernels/|/manifold/"),
]
# The library's functions have no graph. None of those that are linked takes more.
LIBRARY_FRAME = 64


def _short(file):
    return Path(file).parts[-2:]


def call_graph(image):
    """Each linked function's frame and callees. A function is named as `file:function`."""
    symbols = subprocess.check_output(["arm-none-eabi-nm", "-l", image], text=True)
    linked = {(name, _short(file)) for name, file in re.findall(r"(\S+)\t(.+):\d", symbols)}
    names, frames, calls = {}, {}, defaultdict(set)
    text = "".join(path.read_text() for path in image.parent.rglob("*.ci"))
    nodes = re.findall(r'title: "(.+?)" label: ".+?\\n(.+?):.+?\\n(\d+) bytes \((.+?)\)', text)
    for title, file, size, kind in nodes:
        if (function := title.split(":")[-1], _short(file)) in linked:
            assert kind != "dynamic", title
            names[title] = title if ":" in title else f"{file}:{function}"
            frames[names[title]] = int(size)
    for caller, callee in re.findall(r'sourcename: "(.+?)" targetname: "(.+?)"', text):
        if caller in names and callee == POINTER:
            targets = next(to for pattern, to in POINTERS if re.search(pattern, names[caller]))
            calls[names[caller]] |= {name for name in frames if re.search(targets, name)}
        elif caller in names:
            assert callee in names or not re.search("h2ad_|:", callee), callee
            calls[names[caller]].add(names.get(callee, callee))
    return frames, calls


def deepest_calls(image):
    """The chain of calls from reset that takes the most stack, as (function, bytes)."""
    frames, calls = call_graph(image)

    @cache
    def deepest(name):
        chains = (deepest(callee) for callee in calls[name])
        chain = max(chains, key=lambda chain: sum(size for _, size in chain), default=())
        return (name.split(":")[-1], frames.get(name, LIBRARY_FRAME)), *chain

    return deepest(next(name for name in frames if name.endswith(":reset_handler")))
