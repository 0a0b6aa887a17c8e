import pytest

import limner
from limner.errors import LimnerError, UsageError
from limner.metrics import coco_tools

CANDIDATES = ["the cat was sat on the mat", "two kids are running by the ocean", "a red bus", ""]
REFERENCES = [
    ["the cat sat on the mat"],
    ["two children run next to the sea", "a couple of boys play on a beach"],
    ["a bus", "a red bus"],
    ["a dog"],
]


@pytest.mark.usefixtures("java")
def test_meteor_equals_the_reference_scorers():
    """The figures are pycocoevalcap's. Running it too would load the paraphrases twice."""
    scores = limner.score(CANDIDATES, REFERENCES, extra=["meteor"])
    assert scores["meteor"] == pytest.approx(39.8451, abs=1e-4)
    assert scores.per_image("meteor") == pytest.approx([51.1956, 30.0912, 100.0, 0.0], abs=1e-4)
    assert "meteor" in scores.intervals
    assert scores["signature"].endswith("|meteor:1.5")


@pytest.mark.usefixtures("java")
def test_the_time_limit_stops_java():
    with pytest.raises(LimnerError, match=r"did not finish in 0\.05 seconds"):
        limner.score(CANDIDATES, REFERENCES, extra=["meteor"], time_limit=0.05)


@pytest.mark.usefixtures("java")
def test_missing_java_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LimnerError, match="METEOR needs Java"):
        limner.score(CANDIDATES, REFERENCES, extra=["meteor"])


@pytest.mark.usefixtures("java")
def test_a_failure_in_java_is_quoted(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+NoSuchOption")
    with pytest.raises(LimnerError, match=r"(?s)METEOR failed in Java.*NoSuchOption"):
        limner.score(CANDIDATES, REFERENCES, extra=["meteor"])


@pytest.mark.usefixtures("java")
def test_spice_says_how_to_get_its_models():
    if list(coco_tools._folder("SPICE").glob("lib/*-models.jar")):
        pytest.skip("the models are installed")
    with pytest.raises(LimnerError, match="get_stanford_models"):
        limner.score(CANDIDATES, REFERENCES, extra=["spice"])


def test_english_tools_refuse_other_languages():
    with pytest.raises(UsageError, match="English only"):
        limner.score(["একটি নৌকা"], ["একটি নৌকা।"], extra=["meteor"])
