"""Installs conda-forge's Python 3.8, which is what ROS Noetic has, into the given folder."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(folder: str) -> None:
    wanted = ["python=3.8", "pip"]
    packages = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


asyncio.run(create(sys.argv[1]))
os._exit(0)  # rattler's worker threads can abort an orderly shutdown
