"""Counts instructions with callgrind, which the machine's noise does not reach."""

import sys

from harness.session import ROOT

sys.path.append(str(ROOT / "tests"))  # For the frames of both protocols.
