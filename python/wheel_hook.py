"""Builds a wheel's contents with configure and make.

CC, CFLAGS and LDFLAGS reach configure as usual, and so do the words of RWC_CONFIGURE_FLAGS.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build(source: Path, folder: Path) -> None:
    # The default adds -g, whose tables the wheel would not keep.
    environment = {"CFLAGS": "-O2", **os.environ}
    environment["LDFLAGS"] = "-s " + environment.get("LDFLAGS", "")
    flags = shlex.split(environment.get("RWC_CONFIGURE_FLAGS", ""))
    jobs = f"-j{len(os.sched_getaffinity(0))}"

    def run(place: Path, *command: str) -> None:
        subprocess.run(command, cwd=place, env=environment, check=True)

    if not (source / "configure").exists():
        run(source, "autoreconf", "--install")
    run(folder, "../configure", "--quiet", "--disable-shared", "--with-pic", *flags)
    run(folder, "make", "--silent", jobs, "python-package", f"PYTHON={shlex.quote(sys.executable)}")


def missing_packages(source: Path) -> str:
    packages = (source / "packaging/build-packages").read_text().split()
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        packages.append("python3-dev")
    command = ["bash", str(source / "packaging/install-packages"), "--list", *packages]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.strip()


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("rwgraph has no editable install; see docs/internals/contributing.md")
        source = Path(self.root)
        # One level down, as build/ is, so that ccache sees the same commands in both.
        self.folder = Path(tempfile.mkdtemp(prefix="build-wheel-", dir=source))
        try:
            build(source, self.folder)
        except (OSError, subprocess.CalledProcessError) as error:
            shutil.rmtree(self.folder)
            missing = missing_packages(source)
            advice = f"\nPackages are missing: sudo apt-get install {missing}" if missing else ""
            sys.exit(f"rwgraph did not build: {error}{advice}")
        build_data["force_include"][str(self.folder / "python/site/rwgraph")] = "rwgraph"
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.folder)
