"""The benchmarks are too slow to run here, but they must keep up with what they import."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "benchmarks"
NEEDS_OTHER_PACKAGES = "zoning_peers"


def test_each_benchmark_imports():
    names = {path.stem for path in FOLDER.glob("[a-z]*.py")} - {NEEDS_OTHER_PACKAGES}
    command = [sys.executable, "-c", f"import {', '.join(sorted(names))}"]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
