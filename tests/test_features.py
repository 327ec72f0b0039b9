"""Image features, with a real timm backbone."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from corpora import load, picture, write_table
from PIL import Image

from phonvis import UserError
from phonvis.data.cache import cached, digest, file_digests
from phonvis.data.images import backbone as module
from phonvis.data.images.backbone import Backbone, extract
from phonvis.data.images.features import read_npz
from phonvis.data.images.pictures import read_picture
from phonvis.data.schema import Needs
from phonvis.tasks.api import training_job

NAME = "resnet18.a1_in1k"
BACKBONE = Backbone(NAME, 32)


@pytest.fixture
def seen(monkeypatch, tmp_path):
    """How many images each call of the network had. The cache starts empty."""
    monkeypatch.setenv("PHONVIS_CACHE", str(tmp_path / "cache"))
    calls, call = [], Backbone.__call__
    monkeypatch.setattr(
        Backbone, "__call__", lambda self, pictures: calls.append(len(pictures)) or call(self, pictures)
    )
    return calls


def pictures(count):
    return {f"{n}.png": picture(f"{n}.png", (40 * n, 9, 200)) for n in range(count)}


def test_features_and_classes_are_timms_own():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (50, 90, 3), np.uint8))
    noise.save("a.png")
    network = timm.create_model(NAME, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(network) | {
        "input_size": (3, 32, 32),
        "crop_pct": 1,
        "crop_mode": "squash",
    }
    with torch.no_grad():
        maps = network.forward_features(timm.data.create_transform(**config)(noise)[None])
        expected, best = (
            network.forward_head(maps, pre_logits=True),
            network.forward_head(maps).argmax().item(),
        )
    table = write_table([{"image": "a.png", "phones": "a"}])
    data = load(needs=Needs(concepts=True), path=table, backbone=NAME, image_size=32, concepts="imagenet")
    torch.testing.assert_close(data.features[["a.png"]], expected, atol=1e-4, rtol=1e-4)
    assert isinstance(data.features.matrix.base.base, np.memmap)  # A reshaped view of a plain view.
    name = timm.data.ImageNetInfo().index_to_description(best).split(",")[0].lower().replace(" ", "_")
    assert name in data.corpus.utterances[0].input.concepts


def test_the_cache_follows_content_and_settings(seen):
    files = pictures(3)
    before = extract(files, BACKBONE)[list(files)]
    picture("1.png", (0, 255, 0))
    after = extract(files, BACKBONE)[list(files)]
    assert seen == [3, 1]
    assert [torch.equal(a, b) for a, b in zip(before, after, strict=True)] == [True, False, True]
    extract(files, Backbone(NAME, 40))
    assert seen == [3, 1, 3]


def test_wide_greys_that_were_cached_clipped_are_computed_again_and_nothing_else_is(seen):
    Image.fromarray(np.arange(64, dtype=np.uint16).reshape(8, 8) * 1000).save("ramp.pgm")
    files = pictures(1) | {"ramp.pgm": Path("ramp.pgm")}
    contents, settings = file_digests(list(files.values())), digest([NAME, 32, True])
    (folder := Path("cache/features", settings)).mkdir(parents=True)
    # As version 0.1 keyed them.
    module.Store(folder, "float32").append(dict.fromkeys(contents, np.full(512, -1)))
    for _ in range(2):
        features = extract(files, BACKBONE)
        assert features[["0.png"]].max() == -1 and features[["ramp.pgm"]].min() >= 0
    assert seen == [1] and features.digest == digest([settings, *contents])


def test_the_cache_follows_the_weights_in_a_local_folder():
    Path("mine").mkdir()
    found = []
    for _ in range(2):
        timm.models._hub.save_for_hf(timm.create_model("test_resnet"), "mine", safe_serialization=True)
        found.append(extract(pictures(1), Backbone("local-dir:mine", 32))[["0.png"]])
    assert not torch.equal(*found)


def test_a_changed_npz_of_the_same_size_is_read_again():
    for value in (1.0, 2.0):
        np.savez("f.npz", ids=["a.png"], features=[[value]])
        assert read_npz(Path("f.npz"))[["a.png"]].item() == value


def test_extraction_goes_on_after_a_kill_in_the_middle_of_a_write(seen, monkeypatch):
    monkeypatch.setattr(module, "BATCH", 2)
    files = pictures(4)
    whole = extract(files, BACKBONE)[list(files)]
    (index,) = Path("cache").glob("features/*/index.txt")
    index.write_bytes(b"".join(index.read_bytes().splitlines(keepends=True)[:3])[:-20])
    assert torch.equal(extract(files, BACKBONE)[list(files)], whole)
    assert seen == [2, 2, 2]


def test_corrupt_images_are_named_at_once_and_the_rest_is_kept(seen):
    files = pictures(4)
    files["1.png"].write_bytes(b"no image")
    files["3.png"].write_bytes(files["3.png"].read_bytes()[:50])
    with pytest.raises(UserError, match=r"1\.png, .*3\.png"):
        extract(files, BACKBONE)
    extract(pictures(4), BACKBONE)
    assert seen == [2, 2]


def test_images_past_the_limit_are_refused_before_any_work(seen):
    files = pictures(3)
    Image.new("1", (14_000, 13_000)).save("2.png")
    with pytest.raises(UserError, match=r"over 178 million pixels: .*2\.png"):
        extract(files, BACKBONE)
    assert seen == []


def test_jobs_that_fill_the_cache_at_once_do_the_work_once(seen):
    writes = []

    def write(path):
        writes.append(path)
        path.write_text("x" * 10**6)

    picture("cache/a/.partial-0.b.txt.png").rename("cache/a/.partial-0.b.txt")  # A killed job's.
    with ThreadPoolExecutor(4) as pool:
        sizes = list(pool.map(lambda _: cached("a/b.txt", write).stat().st_size, range(8)))
    assert len(writes) == 1 and set(sizes) == {10**6} and not list(Path("cache/a").glob(".*"))


@pytest.mark.parametrize(
    ("mode", "colour", "form"),
    [
        ("L", 255, "JPEG"),
        ("CMYK", (0, 0, 0, 0), "JPEG"),
        ("RGBA", (0, 0, 0, 0), "PNG"),
        ("I;16", 65535, "PNG"),
    ],
)
def test_every_kind_of_white_is_white(mode, colour, form):
    Image.new(mode, (8, 8), colour).save("a.jpg", form)
    assert read_picture(Path("a.jpg")).getpixel((4, 4)) == (255, 255, 255)


def test_vgg_gives_its_last_hidden_layer_and_not_its_maps(monkeypatch):
    monkeypatch.setattr(
        module, "pretrained", lambda name, **options: timm.create_model(name, **options).eval()
    )
    features = Backbone("vgg11.tv_in1k", None)([np.zeros((224, 224, 3), np.uint8)])
    assert features.shape == (1, 4096) and features.min() == 0


def test_dinov2_gives_its_class_token_and_the_mean_of_its_patches():
    pixels = np.random.default_rng(0).integers(0, 255, (224, 224, 3), np.uint8)
    Image.fromarray(pixels).save("a.png")
    network = timm.create_model(module.DINOV2_IN_TIMM, pretrained=True, img_size=224).eval()
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    tokens = network.forward_features(((torch.tensor(pixels) / 255 - mean) / std).permute(2, 0, 1)[None])[0]
    (found,) = extract({"a": Path("a.png")}, Backbone("dinov2", None))[["a"]]
    torch.testing.assert_close(found, torch.cat([tokens[0], tokens[1:].mean(0)]), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("settings", "backbone"),
    [
        ({"model": "phon_contrastive"}, "dinov2"),
        ({"model": "phon_gru"}, "vgg16.tv_in1k"),
        ({"model": "segmental", "data.concepts": "imagenet"}, "vgg16.tv_in1k"),
        ({"model": "phon_contrastive", "data.features": "a.npz"}, "vgg16.tv_in1k"),
        ({"model": "phon_contrastive", "data.backbone": NAME}, NAME),
    ],
)
def test_a_runs_config_names_the_backbone_that_auto_stood_for(settings, backbone):
    job = training_job({"data": "table", "data.path": "a.tsv", **settings})
    assert job.config["data"]["backbone"] == backbone


def test_exif_turns_a_picture_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save("a.jpg", exif=exif)
    assert read_picture(Path("a.jpg")).size == (4, 8)


def test_weights_that_cannot_be_had_are_never_replaced_by_random_ones():
    with pytest.raises(UserError, match="cannot get its pretrained weights"):
        extract(pictures(1), Backbone("resnet18.no_such_weights", 32))


def saved_transformer():
    """A small vision transformer for 160 pixels, with patches of 16."""
    Path("vit").mkdir()
    timm.models._hub.save_for_hf(timm.create_model("test_vit"), "vit", safe_serialization=True)
    return "local-dir:vit"


@pytest.mark.parametrize("size", [64, 160])
def test_a_vision_transformer_takes_other_sizes_as_timm_would_build_it(size):
    name = saved_transformer()
    pixels = np.random.default_rng(0).integers(0, 255, (size, size, 3), np.uint8)
    Image.fromarray(pixels).save("a.png")
    network = timm.create_model(name, pretrained=True, img_size=size, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(network)
    scaled = (torch.tensor(pixels) / 255 - torch.tensor(config["mean"])) / torch.tensor(config["std"])
    found = extract({"a": Path("a.png")}, Backbone(name, size))[["a"]]
    torch.testing.assert_close(found, network(scaled.permute(2, 0, 1)[None]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("test_vit", 100, "patches of 16 pixels"),
        ("levit_128s", 96, "224 pixels only"),
        ("densenet121", 8, "cannot take that size"),
    ],
)
def test_a_size_that_the_network_cannot_take_is_refused(monkeypatch, name, size, cause):
    monkeypatch.setattr(
        module, "pretrained", lambda name, **options: timm.create_model(name, **options).eval()
    )
    with pytest.raises(UserError, match=f"data.image_size={size}: .*{cause}"):
        extract(pictures(1), Backbone(name, size))
