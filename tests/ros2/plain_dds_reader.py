"""Reads /tf on loopback with Cyclone DDS alone, so that it belongs to no ROS node.

The argument is the domain's id. It runs until Ctrl-C.
"""

import signal
import sys
from contextlib import suppress
from dataclasses import dataclass

from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import uint32
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

LOOPBACK = """<CycloneDDS><Domain>
  <General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>
  </Discovery>
</Domain></CycloneDDS>"""


@dataclass
class TFMessage(IdlStruct, typename="tf2_msgs::msg::dds_::TFMessage_"):
    """DDS matches a reader by its type's name. No transform is ever read."""

    transform_count: uint32


domain = Domain(int(sys.argv[1]), LOOPBACK)
participant = DomainParticipant(int(sys.argv[1]))
reader = DataReader(participant, Topic(participant, "rt/tf", TFMessage))
with suppress(KeyboardInterrupt):
    signal.pause()
