"""The ROS wiring. Callbacks only hand over; the main thread owns the networks."""

from __future__ import annotations

import traceback

import rospy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from aga_ros.camera.rectification import rectified_left
from aga_ros.errors import AgaError, FatalError
from aga_ros.io.drawing import annotated
from aga_ros.io.source import is_compressed
from aga_ros.msg import BoxArray, ObjectArray
from aga_ros.network.runtime import load_networks
from aga_ros.perceiver import Perceiver
from aga_ros.ros import conversions
from aga_ros.ros.diagnostics import Diagnostics
from aga_ros.ros.inbox import Arrival, Inbox, Job
from aga_ros.ros.parameters import Parameters
from aga_ros.ros.services import Services

# With rospy's 64 KiB default, old images wait in the socket whatever the queue's size.
_BUFFER_BYTES = 2**26


class Node:
    def __init__(self, parameters: Parameters) -> None:
        source, networks = parameters.source, load_networks(parameters.settings)
        self._eye = Perceiver(parameters.gallery, parameters.settings, networks=networks)
        self._inbox = Inbox(source)
        self._diagnostics = Diagnostics(self._inbox, networks)
        self._objects = rospy.Publisher("~objects", ObjectArray, queue_size=10)
        self._image = rospy.Publisher("~image_annotated", Image, queue_size=1)
        for role, topic in source.calibrations.items():
            rospy.Subscriber(topic, CameraInfo, self._inbox.add_info, role, queue_size=1)
        for role, topic in source.streams.items():
            kind = (
                BoxArray if role == "boxes" else CompressedImage if is_compressed(topic) else Image
            )
            rospy.Subscriber(
                topic,
                kind,
                self._inbox.add_message,
                role,
                queue_size=2,
                buff_size=_BUFFER_BYTES,
                tcp_nodelay=True,
            )
        Services(self._eye, self._inbox, parameters.read_only)
        gallery = self._eye.gallery
        rospy.loginfo("runtime: %s", networks.runtime)
        rospy.loginfo("%d objects are enrolled in %s", len(gallery.objects()), gallery.folder)
        rospy.loginfo("listening to %s", ", ".join(source.streams.values()))

    def spin(self) -> None:
        while not rospy.is_shutdown():
            job, arrival = self._inbox.take(timeout=0.2)
            if arrival:
                self._process(arrival)
            if job:
                _run(job)

    def _process(self, arrival: Arrival) -> None:
        header = arrival.moment.header
        try:
            frame, detections = arrival.moment.track(self._eye)
            self._inbox.finish(arrival, detections)
            self._objects.publish(conversions.to_object_array(header, detections))
            self._diagnostics.processed(arrival.time)
            if self._image.get_num_connections():
                picture = annotated(rectified_left(frame), detections)
                self._image.publish(conversions.to_image(header, picture))
        except FatalError:
            raise
        except Exception as error:  # the worker outlives any bad frame
            is_expected = isinstance(error, AgaError)
            cause = str(error) if is_expected else type(error).__name__
            self._diagnostics.failed(cause)
            if self._inbox.drop(cause) and not rospy.is_shutdown():
                rospy.logerr(
                    "skipping a frame: %s", cause if is_expected else traceback.format_exc()
                )


def _run(job: Job) -> None:
    try:
        job.result.set_result(job.run())
    except Exception as error:  # raised again in the service's thread
        job.result.set_exception(error)
        if isinstance(error, FatalError):
            raise


def main() -> int:
    rospy.init_node("aga")
    try:
        Node(Parameters.from_mapping(rospy.get_param("~", {}), rospy.names.resolve_name)).spin()
    except AgaError as error:
        rospy.logfatal("%s", error)
        return 1
    return 0
