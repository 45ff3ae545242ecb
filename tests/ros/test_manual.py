import re
import shlex
import subprocess
from unittest import mock

import roslaunch

from aga_ros.service.parameters import Parameters
from examples import ROOT, commands, fenced


def test_every_roslaunch_line_gives_valid_parameters_and_every_argument_is_documented(graph):
    arguments = set(re.findall(r'<arg name="(\w+)"', (ROOT / "launch/aga.launch").read_text()))
    assert arguments <= set(re.findall(r"`(\w+)`", (ROOT / "docs/ros.md").read_text()))
    for line in commands("roslaunch aga_ros"):
        _, _, file, *words = shlex.split(line)
        assert {word.partition(":=")[0] for word in words} <= {*arguments, "camera", "pair"}
        config = roslaunch.config.load_config_default([(str(ROOT / "launch" / file), words)], None)
        values = {
            x[5:]: parameter.value
            for x, parameter in config.params.items()
            if x.startswith("/aga/")
        }
        assert Parameters.from_mapping(values, str).source.rgb


def test_the_service_calls_and_the_moveit_example_run(ros, camera):
    node = ros.launch(name="aga", gallery="G", image="image_rect", max_rate=3).ready()
    for line in "".join(fenced("docs/ros.md", "sh")).splitlines():
        printed = subprocess.check_output(shlex.split(line), text=True)
        assert "success: True" in printed or "lemon" in printed, line
    scene, code = mock.Mock(**{"get_known_object_names.return_value": ["wall", "aga/1"]}), {}
    exec(*fenced("docs/robot.md", "python"), code)
    node.next_objects()
    code["mirror"](scene, node.arrays[-1])
    assert scene.add_box.call_count == 6
    scene.remove_world_object.assert_called_once_with("aga/1")
