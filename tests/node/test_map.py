"""The map of both nodes, on the bundled tour."""

import time

import pytest
from aga_ros.msg import MapObjectArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header
from support import aga, wait_until
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aga_ros import srv
from aga_ros.node.conversions import to_pose
from aga_ros.node.player import Player
from aga_ros.paths import DEMO_TOUR


def test_the_node_remembers_follows_a_path_and_survives_a_restart(
    launch, graph, client, stack, demo_gallery, tmp_path
):
    options = {"image": "image_rect_color", "transport": "compressed", "path": "/slam/path"}
    options.update(gallery=demo_gallery, map_file=tmp_path / "map")
    node = launch(**options)
    assert "no frame has had a camera pose" in node.call("where", srv.Where, name="mug").message
    assert "no enrolled object" in node.call("where", srv.Where, name="jug").message
    markers, frames = node.listen("map_markers", MarkerArray), node.listen("/tf", TFMessage)
    player = Player(client, DEMO_TOUR)
    stack.callback(player.close)
    assert player.connect()
    player.play(0.3, player.records[: 5 * 12])
    goal = node.find("mug", timeout=4.0)
    time.sleep(1)  # until the goal has arrived
    player.play(0.3, player.records[5 * 12 : 5 * 15])
    result = goal.result(60)
    assert result.outcome == "not_seen" and "mug was last seen at 0.1" in result.message

    def mug():
        (found,) = node.call("where", srv.Where, name="mug").objects
        return found

    latched = node.listen("map", MapObjectArray, latch=True)
    wait_until(lambda: latched and markers and "mug" in [x.text for x in markers[-1].markers])
    assert latched[-1].header.frame_id == "map" and mug().id in [x.id for x in latched[-1].objects]
    children = {x.child_frame_id for heard in frames[:] for x in heard.transforms}
    assert f"{node.name[1:]}_map/mug" in children
    printed = aga("where", "mug", "--node", node.name, "--pictures", tmp_path / "P")
    assert "drive to" in printed.stdout and (tmp_path / f"P/{mug().id}.jpg").exists(), (
        printed.stderr
    )

    before, path = mug(), Path(header=Header(frame_id="map"))
    for stamped in (x.transforms[0] for topic, x in player.records if topic == "/tf"):
        at, pose = stamped.transform.translation, to_pose((0, 0, 0))
        pose.position.x, pose.position.y, pose.position.z = at.x + 1, at.y, at.z
        pose.orientation = stamped.transform.rotation
        path.poses.append(PoseStamped(header=stamped.header, pose=pose))
    slam = client.publisher("/slam/path", Path)
    stack.callback(slam.close)
    wait_until(lambda: slam.has_audience)
    slam.publish(path)
    wait_until(lambda: mug().position.x == pytest.approx(before.position.x + 1, abs=0.005))

    graph.stop(node.process)
    node = launch(**options)
    assert (mug().id, mug().state) == (before.id, "remembered")
    assert mug().position.x == pytest.approx(before.position.x + 1, abs=0.005)
    assert node.call("clear_map", srv.ClearMap, name="mug").message == "removed 1 entries"
    assert node.call("where", srv.Where, name="mug").message == "mug is not in the map"
