"""The reports on /diagnostics."""

from unittest import mock

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from support import wait_until

from aga_ros.node.diagnostics import start_diagnostics


def test_a_health_check_that_fails_is_reported_again_and_again(client):
    heard = []
    ros = mock.Mock(wraps=client, is_shut_down=False)
    ros.name = "/broken"
    end = client.subscribe("/diagnostics", DiagnosticArray, lambda x: heard.extend(x.status), None)
    start_diagnostics(ros, mock.Mock(**{"check.side_effect": OSError("no graph")}))
    try:
        wait_until(lambda: sum(status.name == "broken: perception" for status in heard) >= 2)
    finally:
        ros.is_shut_down = True
        end()
    status = next(status for status in heard if status.name == "broken: perception")
    assert status.level == DiagnosticStatus.ERROR and "no graph" in status.message
