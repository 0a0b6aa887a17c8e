from xml.etree import ElementTree

import pytest

from limner.outputs.curves import plot_history


def lines(history):
    root = ElementTree.fromstring(plot_history(history))
    return [
        [tuple(map(float, point.split(","))) for point in line.get("points").split()]
        for line in root.iterfind(".//{*}polyline")
    ]


def row(epoch, loss, cider, stage="cross-entropy"):
    return {"epoch": epoch, "stage": stage, "loss": loss, "cider": cider}


def test_each_stage_has_its_loss_and_both_share_cider():
    history = [row(1, 4, 40), row(2, 3, None), row(3, 2, 80), row(1, -0.1, 90, "self-critical")]
    loss, reward, cider, later = lines(history)
    assert [len(line) for line in (loss, reward, cider, later)] == [3, 1, 2, 1]
    assert loss[0][1] < loss[1][1] < loss[2][1]  # y grows downward
    assert later[0][0] > cider[1][0] and later[0][1] < cider[1][1]
    assert "best 90.0, at epoch 4" in plot_history(history)


@pytest.mark.parametrize(
    ("history", "count"),
    [
        ([], 0),
        ([row(1, 0.0, None, "<b>&")], 1),
        ([row(1, float("nan"), 5), row(2, float("inf"), 5)], 1),
    ],
)
def test_thin_histories_are_still_valid_svg(history, count):
    assert len(lines(history)) == count
