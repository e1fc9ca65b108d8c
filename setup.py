"""Has setuptools run SCons. The metadata is in pyproject.toml."""

import compileall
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
        scons = [sys.executable, "-m", "SCons"]
        options = shlex.split(os.environ.get("ARM_COMPUTE_BUILD_OPTIONS", ""))
        if self.editable_mode or self.inplace:
            subprocess.run([*scons, *options], check=True)
            # pip compiles only what it copies, and with PYTHONDONTWRITEBYTECODE every program would do it again.
            compileall.compile_dir(PACKAGE, quiet=1)
            return
        package = Path(self.build_lib, PACKAGE)
        with tempfile.TemporaryDirectory() as objects:
            # The last of an option counts, so the user may keep the objects somewhere.
            subprocess.run([*scons, f"build_dir={objects}", *options, f"install_dir={package}"], check=True)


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
