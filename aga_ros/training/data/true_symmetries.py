"""Tells from an object's whole mesh whether a turn is really one of its symmetries."""

from __future__ import annotations

import re

import cv2
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.symmetries import turns
from aga_ros.geometry.rigid import angle_between, inverse, matrix_of, transformed
from aga_ros.records import Symmetry
from aga_ros.training.simulation.shapes import Shape

_SAMPLES, _PROBES = 6000, 300
_SAME_PLACE, _SAME_COLOUR = 0.13, 45  # of the object's radius, and grey levels
_MOST_MISPLACED, _MOST_RECOLOURED = 0.01, 0.04  # shares of the surface
_HANDLE = 0.12  # the share that may be misplaced on a shape that is nearly symmetric


class MeshSurface:
    def __init__(self, shape: Shape) -> None:
        rng, corners = np.random.default_rng(0), shape.vertices[shape.triangles]
        areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
        rows = rng.choice(len(areas), _SAMPLES, p=areas / areas.sum())
        shares = rng.dirichlet(np.ones(3), _SAMPLES)[..., None]
        self._points = np.sum(shares * corners[rows], axis=1)
        self._radius, self._tree = np.sqrt(self._points.var(axis=0).sum()), cKDTree(self._points)
        places = np.array(re.findall(rb"^vt (\S+) (\S+)", shape.obj, re.MULTILINE), float)
        faces = re.findall(rb"^f \d+/(\d+)\S* \d+/(\d+)\S* \d+/(\d+)", shape.obj, re.MULTILINE)
        u, v = np.sum(shares * places[np.array(faces, int)[rows] - 1], axis=1).T % 1
        texture = cv2.blur(shape.texture, (7, 7)).astype(float)
        height, width = np.subtract(texture.shape[:2], 1e-6)
        self._colours = texture[((1 - v) * height).astype(int), (u * width).astype(int)]

    def has(self, symmetry: Symmetry, to_mesh: Array) -> tuple[bool, bool]:
        """Returns whether it has a symmetry near this one, and whether its shape nearly has.

        `to_mesh` takes the symmetry's frame to the mesh's.
        """
        angles = np.radians({0: [50, 130], 2: [180], 4: [90]}[symmetry.order])
        motions = turns(np.array(symmetry.axis), np.array(symmetry.point), angles)
        misplaced, recoloured = np.max(
            [self._differences(to_mesh @ motion @ inverse(to_mesh)) for motion in motions], axis=0
        )
        return misplaced <= _MOST_MISPLACED and recoloured <= _MOST_RECOLOURED, misplaced <= _HANDLE

    def _differences(self, start: Array) -> tuple[float, float]:
        """Corrects a motion a little by ICP. Returns the shares that it misplaces and recolours."""
        probes, motion = self._points[:_PROBES], start
        for _ in range(10):
            targets = self._points[self._tree.query(transformed(motion, probes))[1]]
            turn = Rotation.align_vectors(targets - targets.mean(0), probes - probes.mean(0))[0]
            motion = matrix_of(turn.as_matrix(), targets.mean(0) - turn.apply(probes.mean(0)))
        shift = np.linalg.norm(transformed(motion - start, probes.mean(axis=0)))
        if angle_between(motion, start) > np.radians(20) or shift > 0.7 * self._radius:
            return 1, 1
        distances, rows = self._tree.query(transformed(motion, probes), k=4)
        colours = (
            np.abs(self._colours[rows] - self._colours[:_PROBES, None]).max(axis=2).min(axis=1)
        )
        return np.mean(distances[:, 0] > _SAME_PLACE * self._radius), np.mean(
            colours > _SAME_COLOUR
        )
