"""Builds the extension against the libgrunning that pkg-config finds."""

import glob
import os
import shlex
import subprocess

from setuptools import Extension, setup


def folders(option: str) -> list[str]:
    command = [os.environ.get("PKG_CONFIG", "pkg-config"), option, "grunning"]
    try:
        flags = subprocess.check_output(command, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(
            f"{error}\nInstall libgrunning, or add its pkgconfig folder to PKG_CONFIG_PATH."
        ) from None
    return [flag[2:] for flag in shlex.split(flags)]


# pkg-config names only a folder that the system does not search, so the extension must remember it.
libraries = folders("--libs-only-L")

setup(
    ext_modules=[
        Extension(
            "grunning._native",
            sources=sorted(glob.glob("native/*.c")),
            depends=["native/native.h"],
            include_dirs=folders("--cflags-only-I"),
            library_dirs=libraries,
            runtime_library_dirs=libraries,
            libraries=["grunning"],
            extra_compile_args=["-fvisibility=hidden", "-fno-plt"],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
