"""Both papers' figures, each as a plot and the table behind it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pyh2ad import plots
from pyh2ad.base.checks import whole_number
from pyh2ad.base.files import PathLike, claim_outputs
from pyh2ad.simulation.flaws import LAST_SEED
from pyh2ad.studies.curves import resize
from pyh2ad.studies.figures import fingerprints, hybrid, vector
from pyh2ad.studies.figures.run import Drawn, FigureRun
from pyh2ad.studies.rows import write_csv
from pyh2ad.studies.study import checked_format, checked_size
from pyh2ad.studies.workers import Workers

FIGURES: dict[str, Callable[[FigureRun], Drawn]] = {
    "h2ad-5": hybrid.against_snr,
    "h2ad-6": hybrid.against_snapshots,
    "h2ad-7": hybrid.against_subarrays,
    "h2ad-8": hybrid.against_sizes,
    "h2ad-9": hybrid.complexity,
    "vector-2": fingerprints.covariance_shapes,
    "vector-3": fingerprints.neighbour_features,
    "vector-4": fingerprints.neighbour_directions,
    "vector-5": vector.error_quiver,
    "vector-6": vector.confusion,
    "vector-8": vector.noiseless_scatter,
    "vector-9": vector.field_of_view,
    "vector-10": vector.against_snr,
    "vector-7": vector.training_methods,  # last, since it alone needs the train extra
}


def chosen_figures(names: Iterable[str]) -> list[str]:
    """Each name is a figure, or "h2ad" or "vector" for all of that paper's. None is all."""
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        found = [figure for figure in FIGURES if name in (figure, figure.partition("-")[0])]
        if not found:
            raise ValueError(f"unknown figure {name!r}: there are {', '.join(FIGURES)}")
        chosen += found
    return list(dict.fromkeys(chosen or FIGURES))


def reproduce_each(
    names: Iterable[str],
    out: PathLike,
    *,
    trials: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    format: str = "png",
    size: Sequence[float] | None = None,
    force: bool = False,
    progress: bool = True,
) -> Iterator[str]:
    """Write NAME.csv and NAME.png, or another `format`, into the folder `out`, yielding each name
    when it is done. `trials`, and the `size` in inches, replace each figure's own.
    An interrupted figure's sweeps resume."""
    names, out = chosen_figures(names), Path(out)
    trials = None if trials is None else whole_number("trials", trials)
    seed = whole_number("seed", seed, 0, LAST_SEED)
    format, inches = checked_format(format), None if size is None else checked_size(size)
    with Workers(workers, scheduler) as pool:
        out.mkdir(parents=True, exist_ok=True)
        claim_outputs([out / f"{name}.{end}" for name in names for end in ("csv", format)], force)
        for name in names:
            run = FigureRun(name, out, pool, trials, seed, progress)
            with plots.style():
                rows, drawing = FIGURES[name](run)
            write_csv(out / f"{name}.csv", rows, force)
            if inches:
                resize(drawing, inches)
            plots.save(drawing, out / f"{name}.{format}", force)
            for checkpoint in run.checkpoints:
                checkpoint.unlink(missing_ok=True)
            yield name
