"""An enrolled view: everything that is kept of one look at an object."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import ImageDepth
from aga_ros.camera.picture import Picture
from aga_ros.camera.scene import Scene
from aga_ros.imaging import encoded_size, resized, sampled, scaled_size
from aga_ros.records import MAX_IMAGE_SIDE, Box, Intrinsics, Region

CONTEXT = 0.5  # the margin around the object, in lengths of its longer side
MAX_CROP_SIDE = 1536
MAX_FRAME_SIDE = 640


@dataclass(frozen=True, eq=False)
class View:
    """`rgb`, `mask`, `depth` and `intrinsics` are the crop's; `frame` is the reduced whole picture.

    `window` is where the crop lay in the full picture, whose (width, height) is `frame_size`.
    """

    rgb: Array
    mask: Array
    depth: Array | None
    intrinsics: Intrinsics | None
    frame: Array
    window: Box
    frame_size: tuple[int, int]
    stamp: float | None

    @staticmethod
    def window_around(region: Region) -> Box:
        return region.box.grown(round(CONTEXT * max(region.box[2:])), region.image_shape)

    @classmethod
    def of(cls, scene: Scene, region: Region) -> View:
        depth = scene.depth.around(region, cls.window_around(region)) if scene.depth else None
        return cls.capture(scene.picture.rgb, region, depth, scene.intrinsics, scene.stamp)

    @classmethod
    def capture(
        cls,
        rgb: Array,
        region: Region,
        depth: Array | None,
        intrinsics: Intrinsics | None,
        stamp: float | None,
    ) -> View:
        """`depth` covers `window_around(region)`; the other arguments are the full picture's."""
        window = cls.window_around(region)
        size = scaled_size((window.h, window.w), min(1, MAX_CROP_SIDE / max(window[2:])))
        if intrinsics:
            intrinsics = intrinsics.cropped(*window[:2]).resized(
                size[0] / window.w, size[1] / window.h
            )
        return cls(
            resized(rgb[window.slices], size),
            resized(region.within(window).astype(np.uint8) * 255, size) > 0,
            None if depth is None else sampled(depth, size),
            intrinsics,
            resized(rgb, scaled_size(rgb.shape, min(1, MAX_FRAME_SIDE / max(rgb.shape)))),
            window,
            (rgb.shape[1], rgb.shape[0]),
            stamp,
        )

    @property
    def region(self) -> Region:
        region = Region.from_mask(self.mask)
        if region is None:
            raise ValueError("the mask is empty")
        return region

    @property
    def scene(self) -> Scene:
        """The crop as a frame of its own."""
        depth = None if self.depth is None else ImageDepth(self.depth, 0, np.inf)
        return Scene(Picture(self.rgb), depth, None, self.intrinsics, None, self.stamp, (0, np.inf))

    @property
    def region_in_frame(self) -> Region:
        """The object in the reduced whole picture."""
        scale = self.frame.shape[1] / self.frame_size[0]
        x, y, w, h = (round(value * scale) for value in self.window)
        box = Box(x, y, max(w, 1), max(h, 1))
        return Region(box, sampled(self.mask, box[2:]), (self.frame.shape[0], self.frame.shape[1]))

    def to_row(self) -> dict[str, Any]:
        """The columns of the gallery's `views` table; docs/gallery.md describes them."""
        depth = None if self.depth is None else zlib.compress(self.depth.astype("<f4").tobytes())
        return {
            "crop": _encoded(self.rgb[..., ::-1], ".png"),
            "mask": _encoded(self.mask.astype(np.uint8) * 255, ".png"),
            "depth": depth,
            "intrinsics": json.dumps(self.intrinsics) if self.intrinsics else None,
            "frame": _encoded(self.frame[..., ::-1], ".jpg"),
            "crop_box": json.dumps(self.window),
            "frame_size": json.dumps(self.frame_size),
            "stamp": self.stamp,
        }

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> View:
        """Raises ValueError for a damaged row, before it allocates more than a view can need."""
        try:
            mask, depth = _decoded(row["mask"])[..., 0] > 0, None
            if row["depth"] is not None:
                floats = zlib.decompressobj().decompress(row["depth"], 4 * mask.size + 4)
                depth = np.frombuffer(floats, "<f4").reshape(mask.shape)
            view = cls(
                _decoded(row["crop"]),
                mask,
                depth,
                Intrinsics(*map(float, json.loads(row["intrinsics"])))
                if row["intrinsics"]
                else None,
                _decoded(row["frame"]),
                Box(*map(int, json.loads(row["crop_box"]))),
                tuple(map(int, json.loads(row["frame_size"]))),  # type: ignore[arg-type]
                None if row["stamp"] is None else float(row["stamp"]),
            )
        except (cv2.error, zlib.error, TypeError, OverflowError) as error:
            raise ValueError("it cannot be decoded") from error
        if not view._is_consistent():
            raise ValueError("its parts do not fit together")
        return view

    def _is_consistent(self) -> bool:
        width, height = self.frame_size
        intrinsics = self.intrinsics or Intrinsics(1, 1, 0, 0)
        return bool(
            self.mask.any()
            and self.mask.shape == self.rgb.shape[:2]
            and max(width, height) <= MAX_IMAGE_SIDE
            and min(self.window[2:]) > 0
            and self.window.grown(0, (height, width)) == self.window
            and abs(self.frame.shape[1] * height - self.frame.shape[0] * width) <= width + height
            and np.isfinite(intrinsics).all()
            and min(intrinsics[:2]) > 0
        )


def _encoded(pixels: Array, suffix: str) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _decoded(data: bytes) -> Array:
    size = encoded_size(data)
    if size is None or max(size) > MAX_CROP_SIDE:
        raise ValueError("a picture in it is damaged or too large")
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
