"""Run the statistical calibrations, which take too long for .ci/run: python batch/calibrations.py

They check samplers and verdicts against independent values. Run them after a change to inference or to a theory.
"""

import sys

import pytest
from timing import ROOT

if __name__ == "__main__":
    sys.exit(pytest.main([str(ROOT / "tests"), "-n", "2", "-m", "calibration", *sys.argv[1:]]))
