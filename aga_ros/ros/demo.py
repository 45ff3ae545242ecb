"""`make demo`: launches the node, shows it four objects once, and plays it a stereo bag."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import rospy
from sensor_msgs.msg import Image, RegionOfInterest

from aga_ros.errors import AgaError
from aga_ros.io.images import decode_colour
from aga_ros.io.video import Video
from aga_ros.msg import ObjectArray
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS
from aga_ros.ros.local_graph import LocalGraph
from aga_ros.srv import Enroll

_BAG_RATE = 10  # frames a second
_SLOW_MOTION = 0.5  # so that a small computer, too, processes most frames for the video


def run(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as gallery, LocalGraph(out.absolute()) as graph:
        arguments = (
            "stereo:=/stereo",
            "image:=image_rect_color",
            "transport:=compressed",
            "respawn:=false",
        )
        print("roslaunch aga_ros aga.launch", *arguments)
        graph.start("roslaunch", "aga_ros", "aga.launch", *arguments, f"gallery:={gallery}")
        rospy.init_node("aga_demo", disable_signals=True)
        try:
            rospy.wait_for_service("/aga/enroll", 120)
        except rospy.ROSException as error:
            raise AgaError(f"the node did not start; see {graph.log}") from error
        _enroll(graph)
        arrays, images = _watch(graph)
        rospy.signal_shutdown("done")
    _print_sightings(arrays)
    video = Video(out / "annotated.mp4", _BAG_RATE)
    for image in images:
        video.add(decode_colour(image))
    video.close()
    print(f"\nThe annotated video is {out / 'annotated.mp4'}")


def _enroll(graph: LocalGraph) -> None:
    """The bag's first frames loop, as if the camera stood still."""
    print("\nEnrolling through /aga/enroll, one view of each:")
    player = graph.start("rosbag", "play", "--loop", "--duration", 0.15, DEMO_BAG)
    for name, (x, y, w, h) in json.loads(DEMO_PROMPTS.read_bytes()).items():
        box = RegionOfInterest(x_offset=x, y_offset=y, width=w, height=h)
        reply = rospy.ServiceProxy("/aga/enroll", Enroll)(name=name, prompt="box", box=box)
        if not reply.success:
            raise AgaError(reply.message)
        print(" ", reply.message)
    graph.stop(player)


def _watch(graph: LocalGraph) -> tuple[list[Any], list[Any]]:
    print("\nPlaying the bag while the camera moves...")
    arrays: list[Any] = []
    images: list[Any] = []
    rospy.Subscriber("/aga/objects", ObjectArray, arrays.append)
    rospy.Subscriber("/aga/image_annotated", Image, images.append)
    graph.start("rosbag", "play", "--delay", 0.5, "--rate", _SLOW_MOTION, DEMO_BAG).wait()
    time.sleep(1)  # the last frame is still being processed
    if not arrays:
        raise AgaError(f"the node published nothing; see {graph.log}")
    return arrays, images


def _print_sightings(arrays: list[Any]) -> None:
    tracks = defaultdict(list)
    for found in (found for array in arrays for found in array.objects):
        tracks[found.label or "unknown", found.track_id].append(found)
    print(f"\n/aga/objects, over {len(arrays)} frames:")
    print(f"  {'label':16}{'track':>5}{'frames':>8}   last position (m)      size (cm)")
    for (label, track_id), seen in sorted(
        tracks.items(), key=lambda item: (item[0][0] == "unknown", item[0])
    ):
        at, size = seen[-1].position, seen[-1].size
        print(
            f"  {label:16}{track_id:5}{len(seen):8}   {at.x:+.2f} {at.y:+.2f} {at.z:+.2f}"
            f"   {100 * size.x:4.0f} x {100 * size.y:2.0f} x {100 * size.z:2.0f}"
        )


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]))
    except AgaError as error:
        sys.exit(f"error: {error}")
