import subprocess
import sys

import pytest

LEAKING_PALMGATE = """
from palmgate.camera.verdicts import VerdictMaker
from palmgate.cli.main import main

see, kept = VerdictMaker.see, []

def leaking(verdicts, frame):
    kept.append(b"x" * 100_000)
    return see(verdicts, frame)

VerdictMaker.see = leaking
main()
"""


@pytest.mark.parametrize("frames", [600, pytest.param(100_000, marks=pytest.mark.long)])
def test_memory_and_open_files_stay_flat(site, frames):
    result = site.palmgate("soak", "--frames", str(frames))
    print(result.stdout)
    assert result.returncode == 0, result.stderr


@pytest.mark.long
def test_the_soak_notices_a_leak():
    """In a new process, since a leak would first fill the memory that earlier tests have freed."""
    command = [sys.executable, "-c", LEAKING_PALMGATE, "soak", "--frames", "2000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "The soak failed: memory grew." in done.stderr
