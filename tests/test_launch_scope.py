"""Which of the arguments of a ROS 2 bring-up reach our launch files, and which leave them."""

from aga_ros.ros2.launch_scope import Scope
from aga_ros.ros2.launching import declared, parameters_of

DEFAULTS = {key: argument.default for key, argument in declared().items()}
# What depthai-ros and RTAB-Map leave behind when they are included first.
LEFT_BEHIND = {"name": "oak", "namespace": "rtabmap", "depth": "true", "use_sim_time": "true"}


def scope(passed=(), outer=()):
    return Scope(frozenset(passed), frozenset(outer))


def test_nothing_but_the_clock_is_inherited_from_a_file_that_was_included_earlier():
    values = scope().values(LEFT_BEHIND, DEFAULTS)
    assert values == {**DEFAULTS, "use_sim_time": "true"} and "depth" not in parameters_of(values)


def test_the_name_comes_only_from_the_include_itself():
    around = scope(outer=["name", "namespace"]).values(LEFT_BEHIND, DEFAULTS)
    assert (around["name"], around["namespace"]) == ("aga", "rtabmap")
    assert scope(passed=["name"]).values({"name": "head"}, DEFAULTS)["name"] == "head"


def test_what_was_passed_to_us_alone_is_withdrawn_from_later_files():
    assert scope(["name", "namespace", "use_sim_time"], ["namespace"]).private() == {"name"}
