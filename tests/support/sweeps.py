"""Small sweeps."""

import pyh2ad

ULA = {"ula": 6}


def sweep(**keys):
    return pyh2ad.sweep(**{"array": ULA, "snapshots": 20, "workers": 1, "progress": False} | keys)


def numbers(results):
    return [{key: row[key] for key in row if key != "us_per_call"} for row in results]
