"""`arm-compute validate` for AddressSanitizer, with red zones round every tensor: `.ci/sanitize` runs it."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

import red_zones

from arm_compute_py.tools.cli import main

if not red_zones.install():
    sys.exit("AddressSanitizer is not loaded")
sys.exit(main(["validate", "--in-process", *sys.argv[1:]]))
