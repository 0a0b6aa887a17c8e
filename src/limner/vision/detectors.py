"""Detectors as encoders of the objects: each object's appearance, box and label."""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from msgspec.structs import replace
from torch import Tensor, nn

from limner.errors import LimnerError
from limner.vision.backbones import normalized
from limner.vision.settings import Detector
from limner.vision.weights import WEIGHTS, model_file, pinned

OUTPUTS = ("objects", "boxes", "labels")


def pin_detector(detector: Detector) -> Detector:
    if detector.revision or _is_torchvision(detector.id):
        return detector
    source, revision = pinned(detector.id)
    return replace(detector, id=source, revision=revision)


def _is_torchvision(name: str) -> bool:
    return name.startswith("fasterrcnn_") and not Path(name).is_dir()


def _config(detector: Detector) -> dict[str, Any]:
    if _is_torchvision(detector.id):
        return {"architecture": detector.id}
    return json.loads(model_file(detector.id, detector.revision, "config.json").read_bytes())


def _published(architecture: str) -> Any:
    from torchvision.models import get_model_weights

    try:
        return get_model_weights(architecture)["DEFAULT"]
    except ValueError as error:
        raise LimnerError(f"{architecture}: torchvision has no such detector") from error


def detector_labels(detector: Detector) -> list[str]:
    """The name of each label number."""
    config = _config(detector)
    if "id2label" in config:
        names = {int(number): name.lower() for number, name in config["id2label"].items()}
        return [names.get(number, "") for number in range(max(names) + 1)]
    return list(_published(config.get("architecture", detector.id)).meta["categories"])


def load_detector(detector: Detector) -> nn.Module:
    config = _config(detector)
    if str(config.get("architecture")).startswith("fasterrcnn_"):
        return FasterRcnn(detector, config["architecture"])
    return HubDetector(detector)


def _surest(
    detector: Detector, scores: Tensor, labels: Tensor, boxes: Tensor, looks: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """One photo's detections as exactly `detector.objects` rows. Spare ones are zero, label -1."""
    order = scores.argsort(descending=True, stable=True)[: detector.objects]
    order = order[scores[order] >= detector.threshold]
    spare = detector.objects - len(order)
    return (
        F.pad(looks[order].float(), (0, 0, 0, spare)),
        F.pad(boxes[order].float().clamp(0, 1), (0, 0, 0, spare)),
        F.pad(labels[order], (0, spare), value=-1),
    )


def _fuse_frozen_norms(model: nn.Module) -> None:
    """transformers' frozen batch norm makes two float32 passes; PyTorch's makes one of any type."""
    for name, frozen in list(model.named_modules()):
        if type(frozen).__name__.endswith("FrozenBatchNorm2d"):
            state = frozen.state_dict()
            norm = nn.BatchNorm2d(len(state["weight"]))
            norm.load_state_dict(state, strict=False)
            model.set_submodule(name, norm)


class HubDetector(nn.Module):
    """A model that turns queries into objects. A query's last state is its object's appearance."""

    def __init__(self, detector: Detector) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        super().__init__()
        self.detector = detector
        folder = model_file(detector.id, detector.revision, WEIGHTS).parent
        model_file(detector.id, detector.revision, "preprocessor_config.json")
        safely: dict[str, Any] = {"trust_remote_code": False}
        self.model: Any = AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, **safely
        )
        _fuse_frozen_norms(self.model)
        self.model.to(memory_format=torch.channels_last)
        processor = AutoImageProcessor.from_pretrained(folder, **safely)
        self.levels = (
            (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        output = self.model(pixel_values=normalized(pixels, *self.levels))
        logits = output.logits.float()
        # DETR has a last class for "no object"; its successors score each class on its own.
        spare_class = logits.shape[-1] > self.model.config.num_labels
        scores, labels = (logits.softmax(-1)[..., :-1] if spare_class else logits.sigmoid()).max(-1)
        centres, sides = output.pred_boxes.float().chunk(2, -1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], -1)
        looks = output.last_hidden_state[:, -logits.shape[1] :]
        rows = [
            _surest(self.detector, *row) for row in zip(scores, labels, boxes, looks, strict=True)
        ]
        return [torch.stack(column) for column in zip(*rows, strict=True)]


class FasterRcnn(nn.Module):
    """An object's appearance is what the box head makes of its final box."""

    def __init__(self, detector: Detector, architecture: str) -> None:
        from safetensors.torch import load_file
        from torchvision.models import get_model

        super().__init__()
        self.detector, classes = detector, len(detector_labels(detector))
        options = {"min_size": detector.size, "max_size": detector.size, "weights_backbone": None}
        if _is_torchvision(detector.id):
            try:
                self.model: Any = get_model(
                    architecture, weights=_published(architecture), **options
                )
            except OSError as error:
                raise LimnerError(
                    f"cannot download torchvision's {architecture} ({error})"
                ) from error
        else:
            self.model = get_model(architecture, num_classes=classes, **options)
            state = load_file(model_file(detector.id, detector.revision, WEIGHTS))
            self.model.load_state_dict(state)
        self.model.roi_heads.score_thresh = detector.threshold

    def forward(self, pixels: Tensor) -> list[Tensor]:
        model, heads = self.model, self.model.roi_heads
        images, _ = model.transform(list(normalized(pixels, 0, 1)))
        maps = model.backbone(images.tensors)
        found, _ = heads(maps, model.rpn(images, maps)[0], images.image_sizes)
        boxes = [one["boxes"] for one in found]
        looks = heads.box_head(heads.box_roi_pool(maps, boxes, images.image_sizes))
        rows = [
            _surest(
                self.detector, one["scores"], one["labels"], one["boxes"] / self.detector.size, own
            )
            for one, own in zip(found, looks.split([len(b) for b in boxes]), strict=True)
        ]
        return [torch.stack(column) for column in zip(*rows, strict=True)]
