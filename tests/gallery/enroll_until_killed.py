"""Forks a child that enrolls, kills it at a random moment, and checks the gallery."""

import os
import random
import select
import signal
import sys
import time

import numpy as np

from aga_ros import Frame, Gallery, Perceiver, Settings
from aga_ros.networks.runtime import load_networks
from aga_ros.recognition.templates import Template

folder, kills, settings = sys.argv[1], int(sys.argv[2]), Settings(threads=1, runtime="onnxruntime")
perceiver = Perceiver(folder, settings, networks=load_networks(settings))
rgb = np.random.default_rng(0).integers(0, 60, (48, 64, 3), np.uint8)
mask = np.pad(np.ones((24, 32), bool), ((12, 12), (16, 16)))
rgb[mask] += 150
acknowledged = [perceiver.enroll("first", Frame(rgb), mask=mask).view_id]
# The networks touch no file, so their answers are kept, and most kills fall among the writes.
(template,) = perceiver.gallery.cached_features(perceiver._index._fingerprint).values()
Template.of = lambda *_: Template.from_bytes(template)
random.seed(0)
interrupted = 0

for kill in range(kills):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        while True:
            view_id = perceiver.enroll(f"object {kill % 7}", Frame(rgb), mask=mask).view_id
            os.write(writer, f"{view_id}\n".encode())
    os.close(writer)
    if kill % 4 == 0:  # so that views are acknowledged on a busy machine too
        select.select([reader], [], [])
    journal, deadline = (
        f"{perceiver.gallery.path}-journal",
        time.monotonic() + random.uniform(0, 0.08),
    )
    while time.monotonic() < deadline or (kill % 2 and not os.access(journal, os.F_OK)):
        time.sleep(0.0001)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    interrupted += os.access(journal, os.F_OK)
    with os.fdopen(reader) as said:
        acknowledged += said.read().split()
    stored = {view for entry in Gallery(folder).objects() for view in entry.view_ids}
    assert stored >= set(acknowledged), f"kill {kill} lost a view"
    perceiver.refresh()

assert all(perceiver.gallery.view(view).mask.any() for view in stored)
print(len(acknowledged), interrupted)
