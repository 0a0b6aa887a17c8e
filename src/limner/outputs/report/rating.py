"""A blind, shuffled sheet on which people rate captions, and the key that unblinds it."""

import hashlib
import json
import random

import regex

from limner.errors import LimnerError
from limner.metrics.systems import Comparison
from limner.outputs.report.page import caption, page, picture

_SCALE = {
    4: "describes the photo with no errors",
    3: "describes it with small errors",
    2: "is related to the photo, but does not describe it",
    1: "has nothing to do with the photo",
}
_FINAL_STOP = regex.compile(r"[\p{Sentence_Terminal}\s]+$", regex.REVERSE)
_SPACE_BEFORE_MARK = regex.compile(r" (?=[,;:]|'s\b)")
_SCRIPT = """<script>
const form = document.forms[0], sheet = form.dataset.sheet;
const ratings = () => [...new FormData(form)];
const count = () => document.querySelector("output").value = ratings().length;
form.onchange = () => { count(); localStorage[sheet] = JSON.stringify(ratings()); };
form.onsubmit = event => {
  event.preventDefault();
  const lines = ["sheet,item,rating", ...ratings().map(row => [sheet, ...row].join()), ""];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([lines.join("\\n")], {type: "text/csv"}));
  link.download = "ratings.csv";
  link.click();
};
for (const [item, rating] of JSON.parse(localStorage[sheet] ?? "[]"))
  form.elements.namedItem(item).value = rating;
count();
</script>"""


def rating_sheet(comparison: Comparison, photos: int = 100, seed: int = 0) -> tuple[str, str]:
    """The sheet, as HTML, and its key, as JSON.

    The sheet names no system and no file. Systems that wrote the same caption share one item.
    """
    shuffler = random.Random(seed)
    order = list(range(len(comparison.images)))
    shuffler.shuffle(order)
    cards: list[str] = []
    key: list[dict[str, object]] = []
    items = 0
    for image in order:
        if len(cards) == photos:
            break
        entry = comparison.images[image]
        if not (shown := picture(entry.photo)):
            continue
        authors: dict[str, list[str]] = {}
        for system in comparison.systems:
            authors.setdefault(_blind(system.runs[0].captions[image]), []).append(system.name)
        rows = []
        for text in shuffler.sample(list(authors), len(authors)):
            items += 1
            item = f"c{items}"
            rows.append(f"<li>{caption(text)}{_buttons(item)}</li>")
            key += [
                {"item": item, "system": name, "image": str(entry.id), "caption": text}
                for name in authors[text]
            ]
        cards.append(f"<article>{shown}<ul>{''.join(rows)}</ul></article>")
    if not cards:
        raise LimnerError("a rating sheet needs the photos. Name their folder with --images")

    # Ratings carry the sheet's name, so that they cannot be joined to another sheet's key.
    sheet = "s" + hashlib.sha256(json.dumps(key).encode()).hexdigest()[:8]
    scale = "".join(
        f"<li><b>{score}</b> The caption {says}.</li>" for score, says in _SCALE.items()
    )
    body = [
        f'<ul>{scale}</ul><form data-sheet="{sheet}"><div class="cards">',
        *cards,
        f"</div><footer><button>Save ratings</button> <output>0</output> of {items} rated</footer>",
        f"</form>{_SCRIPT}",
    ]
    rows_of_key = [{"sheet": sheet, **row} for row in key]
    return page("Rate each caption", body), json.dumps(rows_of_key, indent=1) + "\n"


def _blind(text: str) -> str:
    """Without the capitals and punctuation habits that would give a system away."""
    return _SPACE_BEFORE_MARK.sub("", _FINAL_STOP.sub("", text)).lower()


def _buttons(item: str) -> str:
    labels = "".join(
        f'<label><input type="radio" name="{item}" value="{score}"> {score}</label>'
        for score in sorted(_SCALE)
    )
    return f'<div role="radiogroup" aria-label="Rating">{labels}</div>'
