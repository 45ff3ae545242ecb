"""`make demo`: launches the node, shows it four objects once, and plays it two stereo bags."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image

from aga_ros.errors import AgaError
from aga_ros.io.images import decode_colour
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.video import Video
from aga_ros.msg import ObjectArray
from aga_ros.node import binding
from aga_ros.node.conversions import to_roi
from aga_ros.node.middleware import Graph, Middleware
from aga_ros.node.player import Player
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS, DEMO_TOUR
from aga_ros.srv import Enroll, Where

CAMERA = {"stereo": "/stereo", "image": "image_rect_color", "transport": "compressed"}
_BAG_RATE = 10  # frames a second
_TURNED_AWAY = 14  # the frames of the second bag until the camera looks away from the objects
_SLOW_MOTION = 0.5  # so that a small computer, too, processes most frames for the video


def run(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    graph: Graph = binding("local_graph").LocalGraph(out.absolute())
    with tempfile.TemporaryDirectory() as gallery, graph:
        print("Starting the node with", *(f"{key}:={value}" for key, value in CAMERA.items()))
        graph.start_node(gallery=gallery, **CAMERA)
        with closing(binding("middleware").join("aga_demo")) as ros:
            player = Player(ros, DEMO_BAG)
            if not (ros.wait_for_service("/aga/enroll", Enroll, 120) and player.connect()):
                raise AgaError(f"the node did not start; see {graph.log}")
            _enroll(ros, player)
            arrays, images = _watch(ros, player)
            if not arrays:
                raise AgaError(f"the node published nothing; see {graph.log}")
            _print_sightings(arrays[:])
            _tour(ros)
    video = Video(out / "annotated.mp4", _BAG_RATE)
    for image in images:
        video.add(decode_colour(image))
    video.close()
    print(f"\nThe annotated video is {out / 'annotated.mp4'}")


def _enroll(ros: Middleware, player: Player) -> None:
    """The bag's first frame repeats, as if the camera stood still."""
    print("\nEnrolling through /aga/enroll, one view of each:")
    first = [
        record for record in player.records if stamp_ns(record[1]) == stamp_ns(player.records[0][1])
    ]
    with ThreadPoolExecutor(1) as caller:
        for name, box in json.loads(DEMO_PROMPTS.read_bytes()).items():
            asked = caller.submit(
                ros.call, "/aga/enroll", Enroll, name=name, prompt="box", box=to_roi(box)
            )
            while not wait([asked], 1 / _BAG_RATE).done:
                player.play(records=first)
            if not (reply := asked.result()).success:
                raise AgaError(reply.message)
            print(" ", reply.message)


def _watch(ros: Middleware, player: Player) -> tuple[list[Any], list[Any]]:
    print("\nPlaying the bag while the camera moves...")
    arrays: list[Any] = []
    images: list[Any] = []
    ros.subscribe("/aga/objects", ObjectArray, arrays.append, None)
    ros.subscribe("/aga/image_annotated", Image, images.append, None)
    time.sleep(0.5)  # until the node has heard of them
    player.play(_SLOW_MOTION)
    time.sleep(1)  # the last frame is still being processed
    return arrays, images


def _tour(ros: Middleware) -> None:
    """TF now gives the camera's pose, so the node keeps a map."""
    player = Player(ros, DEMO_TOUR)
    player.connect()
    away = _TURNED_AWAY * len({topic for topic, _ in player.records})
    for story, records in (
        ("The camera has turned away", player.records[:away]),
        ("The mug has been moved meanwhile, and the camera is back", player.records[away:]),
    ):
        player.play(_SLOW_MOTION, records)
        time.sleep(1)
        reply = ros.call("/aga/where", Where, name="mug")
        print(f"\n{story}. /aga/where says:\n  {reply.message}")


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
