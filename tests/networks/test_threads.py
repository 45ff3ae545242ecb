import threading

import pytest

from aga_ros.networks.threads import Workers


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_their_order_also_when_work_is_nested(threads):
    workers = Workers(threads)
    sums = workers.map(lambda count: sum(workers.map(abs, range(count))), range(20))
    assert sums == [count * (count - 1) // 2 for count in range(20)]


def test_two_items_are_worked_on_at_once():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(Workers(2).map(lambda _: meeting.wait(), "ab")) == [0, 1]


def test_a_caller_does_not_wait_behind_other_work():
    workers, release = Workers(2), threading.Event()
    held = [workers.start(release.wait, 60) for _ in range(2)]
    assert workers.map(str.upper, "abc") == ["A", "B", "C"] and workers.start(abs, -1)() == 1
    release.set()
    assert all(wait() for wait in held)


@pytest.mark.parametrize("bad", range(4))
def test_an_error_in_any_thread_reaches_the_caller(bad):
    with pytest.raises(ZeroDivisionError):
        Workers(2).map(lambda number: 1 / (number - bad), range(4))


@pytest.mark.parametrize(
    ("count", "sizes"), [(0, []), (1, [1]), (3, [1, 2]), (8, [4, 4]), (9, [2, 2, 2, 3])]
)
def test_batches_are_even_and_hold_every_item_once(count, sizes):
    batches, items = [], list(range(count))
    assert Workers(2, 4).map_batches(lambda batch: batches.append(batch) or batch, items) == items
    assert sorted(map(len, batches)) == sizes
