"""Writing files safely: whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyh2ad.base import ledger
from pyh2ad.base.signals import unwinding

PathLike = str | os.PathLike[str]
PLOT_FORMATS = ("png", "pdf", "svg")


def check_writable(path: PathLike, force: bool) -> Path:
    """Refuse an output that could not be written, before any long work is spent on it."""
    path = Path(path)
    ledger.current().protect_inputs(path)
    if path.exists() and not path.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    if path.exists() and not force:
        raise FileExistsError(f"{path} exists: use --force (force=True in Python) to overwrite it")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: permission denied in {folder}")
    return path


def claim_outputs(paths: Iterable[PathLike | None], force: bool, update: bool = False) -> None:
    """As `check_writable`; and even with `force`, none may be another output of this run. Call it
    once for each output, after the inputs are open. Those to `update` may be read back."""
    kept = ledger.current()
    kept.protect_inputs_from_stdout()
    for path in map(Path, filter(None, paths)):
        kept.claim(path, update)
        check_writable(path, force)


def _inherit_access(temporary: Path, target: Path) -> None:
    old = target.stat()
    # Only root may give a file away, and others only to a group of their own.
    for owner in ({"group": old.st_gid}, {"user": old.st_uid}):
        with suppress(OSError, AttributeError):  # Windows has no owners
            shutil.chown(temporary, **owner)
    with suppress(PermissionError):  # a FAT card has no modes
        shutil.copymode(target, temporary)


@contextmanager
def replacing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A temporary name to write, with the same extension. It becomes `path` only if the block
    ends without an error, so that no reader ever sees half a file. It takes over the mode and the
    owner of a file that it replaces."""
    target = check_writable(path, force).resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}.partial{Path(path).suffix}")
    with unwinding():
        try:
            if target.exists():
                temporary.touch(0o600)
            yield temporary
            if check_writable(path, force).exists():
                _inherit_access(temporary, target)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, force: bool = False) -> None:
    with replacing(path, force) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
