"""The frame of a self-contained web page, and photos inside it."""

from html import escape

from limner.data.photos import Photo
from limner.errors import PhotoError
from limner.outputs.thumbnail import thumbnail_url
from limner.progress import log

_PHOTO_SIDE = 448
_STYLE = """
:root { color-scheme: light dark; --faint: light-dark(#5c6370, #a0a7b4);
  --line: light-dark(#d9dce1, #3a3f47) }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 .6rem; overflow-wrap: anywhere }
small, .note, summary { color: var(--faint) }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .4rem .6rem; text-align: right; vertical-align: top; white-space: nowrap;
  border-bottom: 1px solid var(--line) }
th:first-child { text-align: left }
td small, li small { display: block }
.cards { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)) }
article { border: 1px solid var(--line); border-radius: 8px; padding: .8rem;
  overflow-wrap: anywhere }
article h3 { margin: .4rem 0; font-size: .8rem; font-weight: normal; color: var(--faint) }
img { display: block; width: 100%; height: 15rem; object-fit: contain }
ul { list-style: none; margin: 0; padding: 0 }
li { margin: .5rem 0 }
li p { margin: 0 }
label { display: inline-block; padding: .3rem .9rem .3rem 0 }
button { font: inherit; padding: .4rem 1rem }
footer { position: sticky; bottom: 0; padding: .7rem 0; background: Canvas }
code { overflow-wrap: anywhere }
"""


def page(title: str, body: list[str]) -> str:
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, *body, "</html>\n"])


def caption(text: str) -> str:
    return f'<p dir="auto" lang="">{escape(text)}</p>' if text else "<p><small>(empty)</small></p>"


def picture(photo: Photo | None) -> str:
    """A small copy of the photo, without its metadata. Empty if there is none to show."""
    if photo is None:
        return ""
    try:
        source = thumbnail_url(photo, _PHOTO_SIDE, quality=80)
    except PhotoError as error:
        log.warning("%s", error)
        return ""
    return f'<img alt="The photo that is captioned" src="{source}">'
