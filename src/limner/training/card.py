"""The model card that a run leaves in its folder."""

from collections.abc import Sequence

from limner.data.records import Record
from limner.model.folder import Config
from limner.training.checkpoint import Epoch


def model_card(
    config: Config, records: Sequence[Record], history: Sequence[Epoch], base: str | None
) -> str:
    """It names no dataset and quotes no caption, as folders are made to be shared."""
    photos = [record for record in records if record.photo]
    captions = sum(len(record.captions) for record in photos)
    sources = [f"{len(photos):,} photos with {captions:,} captions"] * bool(photos)
    sources += [f"{len(records) - len(photos):,} sentences without photos"] * (
        len(photos) < len(records)
    )
    scores = [row.cider for row in history if row.cider is not None]
    result = (
        f" The best validation CIDEr, with greedy search, was {max(scores):.1f}." if scores else ""
    )
    if base:
        result += f"\nIt started from the model `{base}`, whose data's terms apply to it too."
    return f"""---
language: "{config.lang}"
pipeline_tag: image-to-text
library_name: limner
---

# A Limner captioner

    limner caption photo.jpg --model THIS_FOLDER

The `{config.settings.preset}` preset, trained for {len(history)} epochs on
{" and ".join(sources)}.{result}

`config.json` has every setting and names the frozen encoder; `history.json` and `curves.svg` show
the training. The folder holds words and averaged vectors, but no photo and no sentence.

Before you share it, add where the data came from, its terms, and where the model fails.
"""
