import os
import subprocess
import sys


def pyh2ad(*arguments, cwd, **environment):
    command = [sys.executable, "-m", "pyh2ad", *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True)


def test_results_print_where_the_locale_has_no_degree_sign(tmp_path):
    pyh2ad("simulate", "x.npy", "--ula", "8", "--angles", "20", "--snr-db", "80", cwd=tmp_path)
    done = pyh2ad("estimate", "x.npy", "--ula", "8", cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert b" 20.0000 " in done.stdout


def test_help_imports_nothing_heavy(tmp_path):
    done = pyh2ad("--help", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    assert b"estimate" in done.stdout
    assert b"click" in done.stderr
    assert b"numpy" not in done.stderr
