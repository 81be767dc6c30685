import subprocess
import sys
from pathlib import Path


def test_tables_of_other_libraries():
    """Importing pyarrow or polars starts threads, after which the other tests could not safely fork."""
    tests = Path(__file__).with_name("frames_apart.py")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", tests], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
