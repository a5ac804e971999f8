"""Subcommands. `pyh2ad --help` imports them all, so each imports NumPy and the rest when run."""
