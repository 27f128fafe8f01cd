"""Puts the Go program into the wheel.

A release names a program that is already built in WHEEL_PROGRAM, its platform in
WHEEL_PLATFORM, such as linux/amd64, and its version in WHEEL_VERSION. Otherwise Go builds it here.
"""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = os.environ.get("WHEEL_VERSION", "0.0.0.dev0")

# The program is static, so one Linux wheel serves both C libraries. Go needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        clone = Path(self.root).parent
        if "WHEEL_PROGRAM" in os.environ:
            program, platform = Path(os.environ["WHEEL_PROGRAM"]).resolve(), os.environ["WHEEL_PLATFORM"]
        else:
            # An editable install finds the program in the same place.
            program, platform = build(clone, Path(self.root, "src", "hedgerow", "bin"))
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[platform]}"
        build_data["force_include"][str(program)] = f"hedgerow/bin/{program.name}"
        build_data["extra_metadata"][str(clone / "LICENSE")] = "LICENSE"


def build(clone: Path, folder: Path) -> tuple[Path, str]:
    """Builds the program, and returns it with its platform."""
    if not shutil.which("go") or not (clone / "go.mod").exists():
        raise SystemExit("Building hedgerow needs Go and a whole clone. Otherwise install a wheel.")
    system, processor, ending = subprocess.check_output(["go", "env", "GOOS", "GOARCH", "GOEXE"], text=True).splitlines()
    program = folder / f"hedgerow{ending}"
    command = ["go", "build", "-ldflags=-s -w", "-o", str(program), "./cmd/hedgerow"]
    subprocess.run(command, cwd=clone, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return program, f"{system}/{processor}"
