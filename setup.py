"""Has setuptools run SCons. The metadata is in pyproject.toml."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "arm_compute_py"
VALIDATION = f"{PACKAGE}.validation"


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        """Gives wheels a platform tag."""
        return True


class BuildWithSCons(build_ext):
    def run(self) -> None:
        scons = [sys.executable, "-m", "SCons", *shlex.split(os.environ.get("ARM_COMPUTE_BUILD_OPTIONS", ""))]
        if self.editable_mode or self.inplace:
            subprocess.run(scons, check=True)
            return
        with tempfile.TemporaryDirectory() as objects:
            subprocess.run([*scons, f"install_dir={Path(self.build_lib, PACKAGE)}", f"build_dir={objects}"], check=True)


setup(
    distclass=NativeDistribution,
    cmdclass={"build_ext": BuildWithSCons},
    # validation/ is taken from where it lies, not through the link that SCons makes in a checkout.
    packages=[
        *find_packages(include=[f"{PACKAGE}*"], exclude=[f"{VALIDATION}*"]),
        VALIDATION,
        *(f"{VALIDATION}.{name}" for name in find_packages("validation")),
    ],
    package_dir={PACKAGE: PACKAGE, VALIDATION: "validation"},
)
