import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROMPTS, labels

from aga_ros import Gallery, GalleryError


def test_no_acknowledged_view_is_lost_to_200_kills(tmp_path, networks):
    script = Path(__file__).with_name("enroll_until_killed.py")
    printed = subprocess.check_output([sys.executable, script, tmp_path, "200"], timeout=300)
    acknowledged, killed_while_writing = map(int, printed.split())
    assert acknowledged > 10 and killed_while_writing > 10


@pytest.fixture(params=["a size limit", "a full file system"])
def cramped(request, tmp_path):
    """A gallery's folder, and a function that makes or takes away its room."""
    if request.param == "a size limit":
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        limits = {False: usual, True: (300_000, usual[1])}
        yield tmp_path, lambda is_full: resource.setrlimit(resource.RLIMIT_FSIZE, limits[is_full])
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        return
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path, lambda is_full: (tmp_path / "ballast").write_bytes(bytes(1_750_000 * is_full))
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_refuses_the_view_and_keeps_the_others(cramped, perceiver, frames):
    _, fill = cramped
    stored = [perceiver.enroll("mug", frames[0], box=PROMPTS["mug"]).view_id]
    fill(True)
    with pytest.raises(GalleryError, match="cannot write the gallery"):
        for _ in range(9):
            stored.append(perceiver.enroll("mug", frames[0], box=PROMPTS["mug"]).view_id)
    assert [list(entry.view_ids) for entry in Gallery(perceiver.gallery.folder).objects()] == [
        stored
    ]
    assert labels(perceiver.detect(frames[8])) == ["mug"]
    fill(False)
    assert perceiver.enroll("mug", frames[0], box=PROMPTS["mug"]).view_count == len(stored) + 1
