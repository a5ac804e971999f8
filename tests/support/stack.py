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
    (r"/loop\.c:(main|h2ad_board_poll)$", rf"/board/src/.*:(h2ad_)?serve_|{HARDWARE}"),
    (r"/board/src/", HARDWARE),
    (r"/methods/run\.c", r"/methods/(?!run\.c).*:(?!spectrum$|h2ad_rooting_spectrum)"),
    (r"/core/plan\.c", r"/methods/.*:(make_plan|\w*refusal)$"),
    (r"/numerics/band\.c", r":h2ad_band_(apply|solve)$"),
    (r"/frontend/", r"/frontend/src/rows_lanes|/manifold/"),
    (r"/manifold/manifold\.c", r"/manifold/(?!manifold\.c)"),
    (r"/manifold/grid\.[ch]", r"/manifold/.*:span$"),
    (r"/kernels/", r"/kernels/generic\.c"),
    (r"", r"/kernels/|/manifold/"),
]
# The library's functions have no graph. None of those that are linked takes more.
LIBRARY_FRAME = 64
# The registers that the core stacks, with the FPU's, and a handler's frame. The port nests none.
INTERRUPT_BYTES = 128


def _short(file):
    return Path(file).parts[-2:]


def call_graph(image):
    """Each linked function's frame and callees, by its title in the graph."""
    symbols = subprocess.check_output(["arm-none-eabi-nm", "-l", image], text=True)
    linked = {(name, _short(file)) for name, file in re.findall(r"(\S+)\t(.+):\d", symbols)}
    addresses = {name: address for address, name in re.findall(r"(\w+) [tTW] (\S+)", symbols)}
    frames, places, titles, calls = {}, {}, {}, defaultdict(set)
    # With -flto, the graphs of single files are left over from another build.
    graphs = [*image.parent.rglob("*.ltrans*.ci")] or image.parent.rglob("*.ci")
    text = "".join(path.read_text() for path in graphs)
    nodes = re.findall(r'title: "(.+?)" label: ".+?\\n(.+?):.+?\\n(\d+) bytes \((.+?)\)', text)
    for title, file, size, kind in nodes:
        function = title.split(":")[-1]
        # Without -flto, static functions of different files may have the same name.
        unique = "ltrans" in title or title == function
        if function in addresses and (unique or (function, _short(file)) in linked):
            assert kind != "dynamic", title
            frames[title], places[title] = int(size), f"{file}:{function.split('.')[0]}"
            titles[addresses[function]] = title
    edges = re.findall(r'sourcename: "(.+?)" targetname: "(.+?)"(?: label: "(.+?):)?', text)
    for caller, callee, file in edges:
        if caller in frames and callee == POINTER:
            site = f"{file}:{places[caller].split(':')[-1]}"  # inlined code keeps its own file
            targets = next(to for pattern, to in POINTERS if re.search(pattern, site))
            calls[caller] |= {title for title in frames if re.search(targets, places[title])}
        else:
            # Functions that are alike share one body, and one node.
            twin = titles.get(addresses.get(callee.split(":")[-1]), callee)
            calls[caller].add(callee if callee in frames else twin)
    return frames, calls


def stack_bound(image):
    return sum(size for _, size in deepest_calls(image)) + INTERRUPT_BYTES


def deepest_calls(image):
    """The chain of calls from reset that takes the most stack, as (function, bytes)."""
    frames, calls = call_graph(image)

    @cache
    def deepest(name):
        assert name in frames or not re.search("h2ad_|:", name), name
        chains = (deepest(callee) for callee in calls[name])
        chain = max(chains, key=lambda chain: sum(size for _, size in chain), default=())
        return (name.split(":")[-1], frames.get(name, LIBRARY_FRAME)), *chain

    return deepest(next(name for name in frames if name.endswith("reset_handler")))
