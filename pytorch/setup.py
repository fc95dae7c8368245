"""Builds libtutti from this checkout, and the extension against the PyTorch that is installed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
VERSION = re.findall(r'VERSION = "(.*)"', (HERE.parent / "bazel/version.bzl").read_text())[0]
SONAME = "libtutti.so." + VERSION.split(".")[0]

# The extension works only with the PyTorch that it was built against, so that must be the user's
# and not one that pip fetches for the build. -E lifts pip's isolation, which hides the user's.
DESCRIBE_TORCH = """
import json, torch
from torch.utils.cpp_extension import include_paths, library_paths
tags = [(name[1:], str(tag)) for name, tag in vars(torch._C).items() if "_PYBIND11_" in name]
print(json.dumps([torch.__version__.partition("+")[0], include_paths(), library_paths(), tags]))
"""
answer = subprocess.run(
    [sys.executable, "-E", "-c", DESCRIBE_TORCH], stdout=subprocess.PIPE, check=False
)
if answer.returncode != 0:
    sys.exit(f"tutti_torch is built against PyTorch; first install that for {sys.executable}")
TORCH_VERSION, TORCH_HEADERS, TORCH_LIBRARIES, ABI_TAGS = json.loads(answer.stdout.splitlines()[-1])
if tuple(map(int, TORCH_VERSION.split(".")[:2])) < (2, 7):
    sys.exit(f"tutti_torch needs PyTorch 2.7 or later, but {sys.executable} has {TORCH_VERSION}")


class BuildWithTutti(build_ext):
    """Puts libtutti into the package, so that it needs no other installation of Tutti."""

    def build_extension(self, ext: Extension) -> None:
        scratch = Path(self.build_temp).resolve()
        # The check comes first, so that pip never gets to install what is missing.
        for command in (["deps", "check"], ["install", "--library", str(scratch)]):
            if subprocess.run([HERE.parent / "dev", *command], check=False).returncode != 0:
                sys.exit("tutti_torch: Tutti could not be built; the cause is above")
        package = Path(self.get_ext_fullpath(ext.name)).parent
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(scratch / "lib" / SONAME, package)

        # As one source, since nearly all the time goes into PyTorch's headers.
        batch = scratch / "batch.cc"
        batch.write_text("".join(f'#include "{HERE / source}"\n' for source in ext.sources))
        ext.sources = [str(batch)]
        ext.include_dirs.append(str(scratch / "include"))
        ext.library_dirs.append(str(scratch / "lib"))
        super().build_extension(ext)


setup(
    version=VERSION,
    install_requires=[f"torch=={TORCH_VERSION}"],
    cmdclass={"build_ext": BuildWithTutti},
    ext_modules=[
        Extension(
            "tutti_torch._native",
            sources=[f"csrc/{source.name}" for source in sorted(HERE.glob("csrc/*.cc"))],
            include_dirs=TORCH_HEADERS,
            # pybind11 shares types only between modules with the same tags. It must find a tag
            # without an underscore by itself, and then adds one.
            define_macros=[(name, f'"{tag}"') for name, tag in ABI_TAGS if tag.startswith("_")],
            library_dirs=TORCH_LIBRARIES,
            libraries=["tutti", "c10", "torch_cpu"],
            runtime_library_dirs=["$ORIGIN"],
            extra_compile_args=["-std=c++20", "-fvisibility=hidden", "-g0"],
        )
    ],
)
