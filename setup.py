"""What catkin reads. pyproject.toml has the rest."""

from setuptools import find_packages, setup

setup(
    name="aga_ros",
    version="0.3.0",
    packages=find_packages(include=["aga_ros", "aga_ros.*"]),
    package_data={
        "aga_ros": ["py.typed", "*/*.yaml", "*/*/*.yaml", "bundled/*/*", "bundled/models/*/*"]
    },
)
