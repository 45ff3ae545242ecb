"""The manual's tables are those that the file of figures gives, and `--record` renews both."""

import shutil

import pytest

from aga_ros.errors import InputError
from aga_ros.evaluation import manual, measured, suite
from aga_ros.evaluation.trial import Figure, Outcome
from examples import ROOT

TABLE = "| | Found % |\n|---|---|\n"


def test_the_manual_has_the_current_figures():
    for page, text in manual.filled_pages(ROOT).items():
        assert page.read_text("utf-8") == text, f"edit {manual.TEMPLATES}, as its head explains"


def test_no_table_of_the_results_is_typed_by_hand():
    _, templates = (ROOT / manual.TEMPLATES).read_text("utf-8").split("## docs/results.md")
    results, _ = (ROOT / "docs/results.md").read_text("utf-8").split("## Data")
    shapes = [
        [(table.splitlines()[0], table.count("\n")) for table in manual.TABLE.findall(text)]
        for text in (templates, results)
    ]
    assert shapes[0] == shapes[1]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A checkout with one table, in which the protocol `demo` gives 12.34% at once."""
    outcome = Outcome("A title", {"ours": {"found %": Figure(12.34, 10, 15.06)}})
    monkeypatch.setitem(suite.PROTOCOLS, "demo", lambda _: outcome)
    monkeypatch.setattr(measured, "CHECKOUT", tmp_path)
    (tmp_path / measured.MEASURED).parent.mkdir(parents=True)
    (tmp_path / measured.MEASURED).write_text("demo: {ours: {found %: 1}, theirs: {found %: 7.6}}")
    rows = "| Ours | {demo/ours/found %:i} |\n| Theirs | {theirs/found %:0} |\n"
    (tmp_path / manual.TEMPLATES).write_text(f"## page.md\n\n{TABLE}{rows}")
    (tmp_path / "page.md").write_text(f"Before.\n\n{TABLE}| Ours | 1 |\n| Own | 5 |\n\nAfter.\n")
    return tmp_path


def test_record_renews_the_figures_and_the_table(checkout, run):
    run("eval", "demo", "--record", "--no-baselines")
    assert measured.read_figures(checkout)["demo"] == {
        "ours": {"found %": 12.34, "found %, 95%": [10, 15.06]},
        "theirs": {"found %": 7.6},
    }
    rows = "| Ours | 12.3 (10.0 to 15.1) |\n| Theirs | 8 |\n| Own | 5 |\n"
    assert (checkout / "page.md").read_text() == f"Before.\n\n{TABLE}{rows}\nAfter.\n"


def test_a_slice_is_recorded_apart_from_the_whole_set(checkout, run):
    (checkout / manual.TEMPLATES).write_text("")
    run("eval", "demo", "--record", "--share", 0.5)
    figures = measured.read_figures(checkout)
    assert figures["demo"]["ours"]["found %"] == 1
    assert figures["demo, share 0.5"]["ours"]["found %"] == 12.34


def test_a_table_that_quotes_a_missing_figure_is_an_error(checkout, run):
    with pytest.raises(InputError, match="lacks demo/theirs/found %"):
        run("eval", "demo", "--record")  # with baselines, so the row of theirs is dropped


@pytest.mark.parametrize("options", [["--threshold", 0.3], ["--validation"]])
def test_only_default_settings_are_recorded(checkout, run, options):
    with pytest.raises(InputError, match="default settings"):
        run("eval", "demo", "--record", *options)
    assert measured.read_figures(checkout)["demo"]["ours"]["found %"] == 1


def test_record_needs_a_checkout(checkout, run):
    shutil.rmtree(checkout / "tests")
    with pytest.raises(InputError, match="checkout"):
        run("eval", "demo", "--record")
