"""METEOR 1.5 and SPICE, from the Java programs that the `coco` extra installs."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from limner.errors import LimnerError, require_extra
from limner.metrics.measure import Measure

TIME_LIMIT = 1800.0
"""Seconds that each program may take."""

# METEOR 1.5's English parameters (Denkowski and Lavie 2014), and the weights of exact, stem,
# synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

Tokens = Sequence[str]


def meteor(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]], time_limit: float
) -> Measure:
    """The program counts each image's matches. Summing them here gives an interval too."""
    lines = [
        " ||| ".join(["SCORE", *map(" ".join, theirs), " ".join(ours)]) + "\n"
        for ours, theirs in zip(candidates, references, strict=True)
    ]
    arguments = ["-Xmx2G", "-jar", "meteor-1.5.jar", "-", "-", "-stdio", "-l", "en", "-norm"]
    output = _java("meteor", arguments, time_limit, "".join(lines))
    rows = [line.split() for line in output.splitlines() if line[:1].isdigit()]
    if len(rows) != len(lines) or any(len(row) != 23 for row in rows):
        raise LimnerError(f"METEOR gave no result for some images: {output[-200:]!r}")
    statistics = np.array(rows, np.float64)
    # A caption that matches a reference whole and in order is not fragmented at all.
    whole = (statistics[:, :2] == statistics[:, 21:]).all(1) & (statistics[:, 20] == 1)
    statistics[whole, 20] = 0
    return Measure(statistics, _meteor_formula)


def _meteor_formula(sums: np.ndarray) -> np.ndarray:
    """Each count comes as a pair, the candidate's and the reference's."""
    words, function_words = sums[..., 0:2], sums[..., 2:4]
    matches = sums[..., 4:20].reshape(*sums.shape[:-1], 4, 2, 2)  # kind, content or function
    matched = np.einsum("...kcs,k,c->...s", matches, _WEIGHTS, [_DELTA, 1 - _DELTA])
    length = _DELTA * (words - function_words) + (1 - _DELTA) * function_words
    precision, recall = np.moveaxis(matched / np.maximum(length, 1e-9), -1, 0)
    mean = precision * recall / np.maximum(_ALPHA * precision + (1 - _ALPHA) * recall, 1e-9)
    fragmentation = sums[..., 20] / np.maximum(sums[..., 21:].mean(-1), 1e-9)
    return 100 * mean * (1 - _GAMMA * fragmentation**_BETA)


def spice(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]], time_limit: float
) -> Measure:
    images = [
        {"image_id": number, "test": " ".join(ours), "refs": list(map(" ".join, theirs))}
        for number, (ours, theirs) in enumerate(zip(candidates, references, strict=True))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        given, written = Path(scratch, "captions.json"), Path(scratch, "scores.json")
        given.write_text(json.dumps(images), encoding="ascii")
        options = [str(given), "-out", str(written), "-subset", "-silent"]
        _java("spice", ["-Xmx8G", "-jar", "spice-1.0.jar", *options], time_limit)
        results = json.loads(written.read_bytes())
    scores = {int(result["image_id"]): result["scores"]["All"]["f"] for result in results}
    return Measure.mean([100 * float(scores[number] or 0) for number in range(len(images))])


TOOLS = {"meteor": meteor, "spice": spice}


def find_tool(name: str) -> tuple[str, Path]:
    """Java, and the folder to run one of `TOOLS` in. Raises LimnerError for what is missing."""
    title = name.upper()
    folder = _folder(title)
    if name == "spice" and not (folder / "lib" / "stanford-corenlp-3.6.0-models.jar").exists():
        raise LimnerError(
            f"SPICE needs Stanford CoreNLP's models in {folder / 'lib'}. To download them, run:\n"
            "    python -m pycocoevalcap.spice.get_stanford_models"
        )
    if not (java := shutil.which("java")):
        raise LimnerError(f"{title} needs Java, and there is no `java` on the PATH")
    return java, folder


def _folder(title: str) -> Path:
    require_extra("coco", title, "pycocoevalcap")
    package = find_spec("pycocoevalcap")
    assert package and package.submodule_search_locations
    return Path(next(iter(package.submodule_search_locations)), title.lower())


def _java(name: str, arguments: list[str], time_limit: float, text: str = "") -> str:
    java, folder = find_tool(name)
    title = name.upper()
    # Java would otherwise read the captions and print numbers in the machine's locale.
    command = [java, "-Dfile.encoding=UTF-8", "-Duser.language=en", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=text,
            capture_output=True,
            timeout=time_limit,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise LimnerError(
            f"{title} did not finish in {time_limit:g} seconds; --time-limit allows more"
        ) from None
    if done.returncode:
        said = (done.stderr or done.stdout).splitlines()
        cause = "\n".join([line for line in said if not line.startswith("\t")][-5:])
        raise LimnerError(f"{title} failed in Java, with status {done.returncode}:\n{cause}")
    return done.stdout
