"""`python -m arm_compute_py` is `arm-compute`."""

import sys

from arm_compute_py.tools.cli import main

sys.exit(main())
