"""The live node's waits and limits."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ServiceConfig:
    """Times are in seconds."""

    frame_wait: float = 5.0  # of a request, for a new frame
    turning_period: float = 0.06  # between the frames of a teaching by turning, at least
    click_wait: float = 120.0
    calibration_wait: float = 1.0  # after the first frame; then frames are processed in 2D
    depth_info_wait: float = 0.3  # the same for the depth's, which aligned depth may lack
    find_tf_wait: float = 1.0  # it holds up no other frame
    click_tf_wait: float = 3.0
    silence: float = 3.0  # without a frame, which counts as a fault
    same_clock: float = 5.0  # stamps farther from the node's time are another clock's
    idle: float = 0.5  # between the worker's looks at the gallery

    history_frames: int = 300  # kept for requests that name a stamp
    history_bytes: int = 80 * 2**20
    delayed_bytes: int = 2**28  # of frames that wait for TF
    drop_causes: int = 20  # that are counted apart

    # Two positions confirm each other within this many metres, or this share of the depth.
    find_tolerance: float = 0.02
    find_relative_tolerance: float = 0.03
    find_frames: int = 5  # that are compared


CONFIG = ServiceConfig()
