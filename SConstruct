"""Builds the native parts into arm_compute_py/_native. `scons --help` lists the options."""

import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import cffi
import pybind11
from SCons.Script import (
    ARGUMENTS,
    BoolVariable,
    Default,
    EnumVariable,
    Environment,
    Exit,
    Help,
    ListVariable,
    SetOption,
    Variables,
)

# GCC's early scheduling hoists loads until a register tile spills. Only in-order cores such as the Cortex-A53 gain.
OUT_OF_ORDER = "$NO_EARLY_SCHEDULING"

# One kernel library is built for each instruction set, and the best that the CPU has is loaded.
INSTRUCTION_SETS = {
    "aarch64": {
        "armv8.6": ["-DSIMD_NEON", "-march=armv8.2-a+dotprod+fp16+i8mm+bf16", OUT_OF_ORDER],
        "armv8.2": ["-DSIMD_NEON", "-march=armv8.2-a+dotprod+fp16", OUT_OF_ORDER],
        "armv8.0": ["-DSIMD_NEON", "-march=armv8-a"],
        "portable": [],
    },
    "x86_64": {
        "avx512_vnni": ["-DSIMD_AVX512", "-march=x86-64-v4", "-mavx512vnni", "-mprfchw"],
        "avx512": ["-DSIMD_AVX512", "-march=x86-64-v4", "-mprfchw"],
        "avx2": ["-DSIMD_AVX2", "-march=x86-64-v3"],
        "portable": [],
    },
}
HOST = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
PACKAGE = "arm_compute_py"
REPLAY_SOURCES = Path(PACKAGE, "runtime/native")

arch = ARGUMENTS.get("arch", HOST)
cross = arch != HOST
levels = INSTRUCTION_SETS.get(arch, {"portable": []})
# Libraries for another architecture must not replace the checkout's own.
install_dir = ARGUMENTS.get("install_dir", f"build/{arch}/{PACKAGE}" if cross else PACKAGE)
in_place = Path(install_dir).resolve() == Path(PACKAGE).resolve()

options = Variables()
options.AddVariables(
    EnumVariable("arch", "target architecture", HOST, sorted({HOST, *INSTRUCTION_SETS})),
    ListVariable("isa", "instruction sets to build", "all", list(levels)),
    ("toolchain_prefix", "put before gcc and g++", f"{arch}-linux-gnu-" if cross else ""),
    ("python_include", "the target's Python header folders", sysconfig.get_path("include")),
    ("extension_suffix", "of the target's Python modules", sysconfig.get_config_var("EXT_SUFFIX").replace(HOST, arch)),
    ("extra_flags", "for the compilers, after the build's own", ""),
    BoolVariable("debug", "no optimization, with symbols", False),
    BoolVariable("asserts", "keep assertions", False),
    BoolVariable("werror", "stop at a warning", False),
    ListVariable("sanitize", "sanitizers", "none", ["address", "undefined", "thread"]),
    ("build_dir", "for object files", f"build/{arch}" if in_place else f"{install_dir}-objects"),
    ("install_dir", "the package folder to build into", install_dir),
)
env = Environment(variables=options, ENV=os.environ, tools=["gcc", "g++", "gnulink"])
Help(options.GenerateHelpText(env))
if unknown := options.UnknownVariables():
    print(f"unknown options: {', '.join(unknown)}; see scons --help")
    Exit(2)
SetOption("num_jobs", os.cpu_count())
if not in_place:
    env.SConsignFile(env.File("$build_dir/.sconsign").abspath)  # so that builds may run side by side

prefix = env["toolchain_prefix"]
env.Replace(
    CC=f"{prefix}gcc" if prefix else os.environ.get("CC", "cc"),
    CXX=f"{prefix}g++" if prefix else os.environ.get("CXX", "c++"),
    CFLAGS=["-std=c11"],
    CXXFLAGS=["-std=c++17"],
    # Only the multiply-adds that a kernel spells out are fused, so results do not depend on the compiler.
    CCFLAGS=["-Wall", "-Wextra", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"],
    CPPPATH=["#neon_kernels"],
    SHLIBPREFIX="",
    SHLIBSUFFIX=".so",
)
if "clang" in subprocess.getoutput(f"{env['CC']} --version"):
    env.Append(CCFLAGS=["-Wno-pass-failed"])  # it warns of each loop that may be vectorized and is not
else:
    env["NO_EARLY_SCHEDULING"] = "-fno-schedule-insns"
env.Append(CCFLAGS=["-Og", "-g"] if env["debug"] else ["-O3"])
if not (env["asserts"] or env["debug"]):
    env.Append(CPPDEFINES=["NDEBUG"])
if env["werror"]:
    env.Append(CCFLAGS=["-Werror"])
if sanitizers := ",".join(env["sanitize"].data):
    env.Append(CCFLAGS=[f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-g"])
    env.Append(LINKFLAGS=[f"-fsanitize={sanitizers}"])
if sys.platform == "linux":
    env.Append(LINKFLAGS=["-Wl,-z,max-page-size=65536"])  # some Arm kernels use 64 KiB pages

native = f"{env['install_dir']}/_native"


def shared_library(target, folder, sources, compiler_flags, **settings):
    builder = env.Clone(**settings)
    builder.Append(CCFLAGS=[*compiler_flags, *shlex.split(env["extra_flags"])])
    objects = [builder.SharedObject(f"$build_dir/{folder}/{path.stem}", str(path)) for path in sorted(sources)]
    return builder.SharedLibrary(builder.File(f"{native}/{target}"), objects)


def write_declarations(target, source, env):
    """cffi's tables for the argument structs, so that no C is parsed at import."""
    seen = set()

    def expand(header):
        if header in seen:
            return ""
        seen.add(header)
        text = re.sub(r"#pragma once|#include <.*>", "", header.read_text())
        return re.sub(r'#include "(.*)"', lambda found: expand(header.with_name(found[1])), text)

    ffi = cffi.FFI()
    ffi.cdef("".join(expand(Path(str(header))) for header in source))
    ffi.cdef("void *dlopen(const char *, int); void *dlsym(void *, const char *); char *dlerror(void);")
    ffi.set_source("declarations", None)
    ffi.compile(tmpdir=str(target[0].dir), verbose=False)


def write_manifest(target, source, env):
    """What was built and from which files, with the OpenCL sources embedded."""
    paths = [Path(str(node)) for node in source]
    manifest = {
        "instruction_sets": [level for level in levels if level in env["isa"]],
        "sources": {path.as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths},
        "opencl": {path.name: path.read_text() for path in paths if path.parts[0] == "cl_kernels"},
    }
    Path(str(target[0])).write_text(json.dumps(manifest))


def link_validation(target, source, env):
    """Lets a checkout, mypy and import-linter see validation/ where a wheel has it."""
    link = Path(PACKAGE, "validation")
    if not link.is_symlink():
        link.symlink_to("../validation")


built = [
    shared_library(f"kernels_{level}.so", level, Path("neon_kernels").glob("*.c"), levels[level], LIBS=["m"])
    for level in env["isa"]
]
headers = [f"-isystem{folder}" for folder in env["python_include"].split(os.pathsep)]
# pip puts pybind11 in a new folder for each build, so its version decides what is rebuilt, and not its path.
headers += ["$(", f"-isystem{pybind11.get_include()}", "$)", f"-DBUILT_WITH_PYBIND11={pybind11.__version__}"]
replay = shared_library(
    f"replay{env['extension_suffix']}",
    f"replay{Path(env['extension_suffix']).stem}",
    REPLAY_SOURCES.glob("*.cpp"),
    ["-pthread", *headers],
    LINKFLAGS=[*env["LINKFLAGS"], "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else env["LINKFLAGS"],
    LIBS=["pthread"],
)
declarations = env.Command(f"{native}/declarations.py", env.Glob("neon_kernels/api/*.h"), write_declarations)

sources = sorted(
    str(path)
    for folder in (Path("neon_kernels"), Path("cl_kernels"), REPLAY_SOURCES)
    for path in folder.rglob("*")
    if path.suffix in {".c", ".h", ".cl", ".cpp", ".hpp"}
)
manifest = env.Command(f"{native}/manifest.json", sources, write_manifest)
env.Depends(manifest, [built, replay, declarations, env.Value(str(env["isa"]))])
if in_place:
    env.AddPostAction(manifest, link_validation)
Default(manifest)
