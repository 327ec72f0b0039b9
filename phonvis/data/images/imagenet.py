"""Concepts for images that have no labels: the classes that a pretrained classifier sees in them."""

import timm
import torch

from phonvis.data.images.backbone import pretrained
from phonvis.data.images.features import ImageFeatures
from phonvis.errors import UserError

MOST = 5
LEAST_PROBABILITY = 0.1
IMAGES_AT_ONCE = 2048


@torch.no_grad()
def classify(features: ImageFeatures, backbone: str) -> dict[str, tuple[str, ...]]:
    """Each image's likeliest class and the other likely ones, by the backbone's own last layer."""
    network = pretrained(backbone)
    subset, head = timm.data.infer_imagenet_subset(network), network.get_classifier()  # type: ignore[operator]
    if subset is None or not isinstance(head, torch.nn.Linear):
        raise UserError(
            f"data.concepts=imagenet needs a linear ImageNet classifier, and {backbone} has none."
        )
    if head.in_features != features.size:
        raise UserError(
            f"data.concepts=imagenet: {backbone} takes {head.in_features} features, and data.features has "
            f"{features.size}. Set data.backbone to the network that made them."
        )
    descriptions = timm.data.ImageNetInfo(subset).label_descriptions()
    names = [description.partition(",")[0].strip().lower().replace(" ", "_") for description in descriptions]
    images, concepts = list(features.rows), {}
    for start in range(0, len(images), IMAGES_AT_ONCE):
        chunk = images[start : start + IMAGES_AT_ONCE]
        probabilities, classes = head(features[chunk]).softmax(1).topk(MOST)
        likely = probabilities >= probabilities[:, :1].clamp(max=LEAST_PROBABILITY)
        for image, row, kept in zip(chunk, classes, likely, strict=True):
            concepts[image] = tuple(sorted({names[index] for index in row[kept]}))
    return concepts
