import re
import shlex

import click
import pytest
from support import PROMPTS, START_NS, demo_records, transform, write_bag

from aga_ros import Perceiver
from aga_ros.cli.main import aga
from aga_ros.io.pictures import encode_picture
from aga_ros.records import Box
from examples import PAGES, ROOT, commands, fenced


@pytest.fixture
def folder(run, tmp_path, frames):
    """With the files that the examples name."""
    frame, records = frames[0], demo_records(3)
    mug = frame.rgb[Box(*PROMPTS["mug"]).grown(20, (480, 640)).slices]
    for name, rgb in (("photo", frame.rgb), ("right", frame.right), ("mug", mug)):
        (tmp_path / f"{name}.jpg").write_bytes(encode_picture(rgb, ".jpg"))
    for side, info in zip(("left", "right"), (x for topic, x in records if "info" in topic)):
        (tmp_path / f"{side}.yaml").write_text(
            f"image_width: 640\nimage_height: 480\ncamera_matrix: {info.K.tolist()}\n"
            f"distortion_coefficients: []\nrectification_matrix: {info.R.tolist()}\n"
            f"projection_matrix: {info.P.tolist()}"
        )
    mount = transform("base_link", "left_optical", START_NS, (0, 0, 1))
    write_bag(tmp_path / "run.bag", [*records, ("/tf_static", mount)])
    (tmp_path / "bags").mkdir()
    write_bag(tmp_path / "bags/one.bag", records[:4])


@pytest.mark.parametrize("page", ["attributes", "cli", "gallery", "install", "troubleshooting"])
def test_the_commands_run(folder, run, page, frames, networks, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", "default")
    if page == "gallery":
        Perceiver("G", networks=networks).enroll("mug", frames[0], box=PROMPTS["mug"])
    lines = "".join(fenced(f"docs/{page}.md", "sh")).splitlines()
    assert lines and all(run(*shlex.split(line)[1:]) for line in lines)


def test_the_python_example_runs(folder, frames, capsys):
    (code,) = fenced("docs/python.md", "python")
    exec(code, {"rgb": frames[0].rgb, "right": frames[0].right})
    assert re.search(r"mug Box.* \(0\.2", capsys.readouterr().out)


def test_every_command_option_and_target_that_is_named_exists():
    for line in commands("aga"):
        command, words = aga, shlex.split(line)[1:]
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        known = {
            name
            for parameter in command.get_params(click.Context(command))
            for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= known, line
    for line in commands("make"):
        assert f"\n{line.split()[1]}:" in (ROOT / "Makefile").read_text(), line


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
                assert anchor in {heading.replace(" ", "-") for heading in headings}, (
                    f"{page.name}: {anchor}"
                )
