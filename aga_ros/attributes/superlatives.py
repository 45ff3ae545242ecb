"""Words that choose among the objects that fit a phrase: the largest, the nearest, the left one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from aga_ros.attributes.relative import measured
from aga_ros.errors import InputError
from aga_ros.records import Ranked


class Order(NamedTuple):
    """With a `sign` of 1, the most of the `measure` comes first."""

    word: str
    measure: str
    sign: int

    def applied(self, matches: Sequence[Ranked]) -> list[Ranked]:
        """Sizes are in metres if any match has one, and else as they appear."""
        has_depth = any(match.detection.size for match in matches)
        distances = [measured("distance", match.detection) for match in matches]
        if self.measure == "distance" and len(matches) > 1 and not any(distances):
            raise InputError(f"{self.word} needs depth, and none was measured on what fits")

        def key(row: int) -> tuple[bool, float]:
            found = matches[row].detection
            x, y, z = found.size or (0, 0, 0)
            amount = {
                "size": measured("size", found) if has_depth else found.region.area,
                "height": (z or None) if has_depth else found.box.h,
                "length": (max(x, y, z) or None) if has_depth else max(found.box[2:]),
                "distance": distances[row],
                "across": found.box.centre[0],
                "down": found.box.centre[1],
            }[self.measure]
            return amount is None, -self.sign * (amount or 0)

        return [matches[row] for row in sorted(range(len(matches)), key=key)]


ORDERS = {
    word: Order(word, measure, sign)
    for measure, sign, words in (
        ("size", 1, "largest biggest larger bigger large big huge"),
        ("size", -1, "smallest smaller tiniest small little tiny"),
        ("height", 1, "tallest taller tall"),
        ("length", 1, "longest longer"),
        ("length", -1, "shortest shorter short"),
        ("distance", 1, "farthest furthest farther further far"),
        ("distance", -1, "nearest closest nearer closer near front"),
        ("across", 1, "rightmost right"),
        ("across", -1, "leftmost left"),
        ("down", 1, "lowest lower bottom"),
        ("down", -1, "highest topmost upper top"),
    )
    for word in words.split()
}
