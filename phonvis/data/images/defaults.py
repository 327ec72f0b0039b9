"""The backbone that `data.backbone=auto` stands for."""

from collections.abc import Mapping
from typing import Any

VGG = "vgg16.tv_in1k"
DINOV2 = "dinov2"
# The papers' models keep the papers' network, and so does phon_transformer, which is there to be compared.
WITH_DINOV2 = ("phon_contrastive", "speech_contrastive", "segmental")


def default_backbone(model: str | None, data: Mapping[str, Any]) -> str:
    """DINOv2 has no classifier. Nor is it a safe guess at what made a file: many networks have its width."""
    suits = model in WITH_DINOV2 and data.get("concepts") != "imagenet" and not data.get("features")
    return DINOV2 if suits else VGG
