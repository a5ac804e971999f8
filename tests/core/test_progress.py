"""The one progress bar, where stderr is a log."""

from pyh2ad.base.progress import progress_bar


def test_a_log_gets_a_line_for_each_quarter_of_each_stage(capsys):
    with progress_bar("sweep", 8, done=4) as bar:
        for _ in range(4):
            bar.advance(1)
        bar.update("count", 1, 2, "loss 0.5")
    assert capsys.readouterr().err.split("\n")[:3] == [
        "sweep: 75%",
        "sweep: 100%",
        "count: 50% loss 0.5",
    ]


def test_a_transient_bar_leaves_nothing_in_a_log(capsys):
    with progress_bar("Blocks", 2, transient=True) as bar:
        bar.advance(2)
    assert capsys.readouterr() == ("", "")
