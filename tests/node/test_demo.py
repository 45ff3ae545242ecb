import subprocess
import sys

import cv2
from support import PROMPTS


def test_the_demo_recognises_what_it_enrolled_and_leaves_a_video(tmp_path, networks):
    command = [sys.executable, "-m", "aga_ros.node.demo", tmp_path]
    printed = subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=240
    ).stdout
    names = {line.split()[0] for line in printed.partition("/aga/objects")[2].splitlines() if line}
    assert names >= {*PROMPTS, "unknown"}
    assert cv2.VideoCapture(str(tmp_path / "annotated.mp4")).read()[1].shape == (480, 640, 3)
    assert "mug was last seen at 0.1" in printed and "mug is in view at 0.19 0.07" in printed
