"""A click, which becomes a pixel of the rectified image once its frame is chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable, Tuple

import numpy as np

from aga_ros.errors import InputError
from aga_ros.io.rig import camera_from_info
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.service.config import CONFIG

Click = Callable[[SyncedMessages], Tuple[float, float]]


def click_in_image(x: float, y: float) -> Click:
    return lambda _: (x, y)


def click_in_space(frame_id: str, position: Sequence[float]) -> Click:
    def projected(synced: SyncedMessages) -> tuple[float, float]:
        camera, problem = camera_from_info(synced.infos, synced.rig.source)
        if camera is None:
            raise InputError(str(problem))
        frames = frame_id, synced.header.frame_id
        rigid = synced.rig.transforms.between(*frames, synced.stamp_ns, CONFIG.click_tf_wait)
        point = rigid.apply(np.array(position))
        if not point[2] > 0:
            raise InputError("the clicked point is behind the camera")
        x, y = camera.intrinsics.pixels(point)
        return float(x), float(y)

    return projected
