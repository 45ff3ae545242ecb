"""A call to a service ends, whatever its handler does."""

import threading

import pytest
from std_srvs.srv import Trigger

from aga_ros.errors import InputError


def test_a_call_ends_at_its_time_limit_and_the_next_one_is_answered(client):
    released = threading.Event()
    client.serve("/stuck", Trigger, lambda *_: {"success": released.wait(60)})
    assert client.wait_for_service("/stuck", Trigger, 30)
    with pytest.raises(InputError, match=r"did not answer /stuck within 0\.5 s"):
        client.call("/stuck", Trigger, 0.5)
    released.set()
    assert client.call("/stuck", Trigger).success
