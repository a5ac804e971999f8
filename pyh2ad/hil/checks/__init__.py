"""One module a check. Each defines `check(rig) -> Outcome`, and has a row in `runner.CHECKS`."""
