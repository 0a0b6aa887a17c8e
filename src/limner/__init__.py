"""Limner: fast offline image captions.

The public names are imported on first use, so that `import limner` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from limner.comparison import compare as compare
    from limner.data.report import check as check
    from limner.errors import LimnerError as LimnerError
    from limner.errors import PhotoError as PhotoError
    from limner.evaluation import evaluate as evaluate
    from limner.image_text import image_text_scores as image_text_scores
    from limner.inference.captioner import Captioner as Captioner
    from limner.inference.captioner import caption_together as caption_together
    from limner.inference.captioner import load as load
    from limner.inference.results import Caption as Caption
    from limner.metrics.scores import Scores as Scores
    from limner.outputs.job import CaptionJob as CaptionJob
    from limner.scoring import score as score
    from limner.training.new_words import add_words as add_words
    from limner.training.run import train as train

__version__ = "0.2.0"

_HOMES = {
    "Captioner": "limner.inference.captioner",
    "caption_together": "limner.inference.captioner",
    "evaluate": "limner.evaluation",
    "load": "limner.inference.captioner",
    "add_words": "limner.training.new_words",
    "image_text_scores": "limner.image_text",
    "train": "limner.training.run",
    "check": "limner.data.report",
    "Caption": "limner.inference.results",
    "CaptionJob": "limner.outputs.job",
    "LimnerError": "limner.errors",
    "PhotoError": "limner.errors",
    "Scores": "limner.metrics.scores",
    "compare": "limner.comparison",
    "score": "limner.scoring",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'limner' has no attribute {name!r}")
    if _HOMES[name].startswith("limner.training"):
        from limner.errors import require_extra

        require_extra("train", f"limner {name.replace('_', '-')}", "torch", "timm", "onnxscript")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
