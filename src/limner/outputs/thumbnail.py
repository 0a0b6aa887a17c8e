"""A photo as any browser can show it."""

import base64
import io

from limner.data.photos import Photo, open_photo


def thumbnail_url(photo: Photo, side: int, quality: int) -> str:
    """A `data:` URL of an upright JPEG of at most `side` pixels a side, without metadata."""
    image = open_photo(photo, at_least=side)
    image.thumbnail((side, side))
    image.info.clear()
    image.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
