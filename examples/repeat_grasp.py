#!/usr/bin/env python3
"""Teaches an object and a grasp in one RGB-D picture, and gets the grasp back in another."""

import argparse
import sys
import tempfile

import cv2
import numpy as np

from aga_ros import Camera, Frame, Perceiver


def read_frame(colour: str, depth: str, camera: Camera) -> Frame:
    millimetres = cv2.imread(depth, cv2.IMREAD_UNCHANGED)
    return Frame(cv2.imread(colour)[..., ::-1], depth=millimetres / 1000, camera=camera)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("first", "later"):
        parser.add_argument(f"--{name}", nargs=2, required=True, metavar=("COLOUR", "DEPTH"))
    parser.add_argument("--camera", nargs=4, type=float, required=True, help="fx fy cx cy")
    parser.add_argument("--grasp", nargs=3, type=float, required=True, help="x y z, at first")
    given = parser.parse_args()
    camera = Camera.pinhole(*given.camera)

    # On a robot, this is the gripper's pose in the camera's frame, which TF gives.
    grasp = np.eye(4)
    grasp[:3, 3] = given.grasp

    with tempfile.TemporaryDirectory() as gallery:
        perceiver = Perceiver(gallery)
        taught = perceiver.enroll("it", read_frame(*given.first, camera)).detection
        if taught.pose is None:
            parser.exit(1, "the object has no depth in the first picture\n")
        grasp_on_object = np.linalg.inv(taught.pose) @ grasp  # store this; it holds for good
        found = perceiver.detect(read_frame(*given.later, camera))

    poses = [one.pose for one in found if one.pose is not None]
    if not poses:
        parser.exit(1, "the object has no pose in the later picture\n")
    np.savetxt(sys.stdout, poses[0] @ grasp_on_object, "%.4f")


if __name__ == "__main__":
    main()
