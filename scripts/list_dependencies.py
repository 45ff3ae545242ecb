"""Prints the run-time requirements of the aga_ros in this Python's venv, one a line."""

import sysconfig
from importlib.metadata import distributions

# Only the venv is searched. A sourced ROS workspace comes before it on Python's path, and has
# metadata for aga_ros too, but with no requirements.
(installed,) = distributions(name="aga_ros", path=[sysconfig.get_path("purelib")])
print("\n".join(line for line in installed.requires if "extra ==" not in line))
