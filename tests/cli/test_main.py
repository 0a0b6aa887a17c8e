import subprocess
import sys

import limner


def test_version():
    command = [sys.executable, "-m", "limner", "--version"]
    assert subprocess.check_output(command, text=True) == f"limner {limner.__version__}\n"
