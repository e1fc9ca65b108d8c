from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

import arm_compute_py as acl
from arm_compute_py.runtime.functions import Copy

PIXELS = acl.Preprocess(scale=1)
extents = st.integers(1, 400)


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def same_size(height, width, colours=3):
    return acl.TensorInfo((height, width, colours))


@given(extents, extents)
def test_imagenet_is_torchvisions_resize_and_centre_crop(height, width):
    height, width = height + 50, width + 50
    picture = Image.fromarray(noise(height, width, 3))
    long_side = int(256 * max(height, width) / min(height, width))
    resized = np.asarray(picture.resize((256, long_side) if width <= height else (long_side, 256), Image.BILINEAR))
    top, left = (round((extent - 224) / 2) for extent in resized.shape[:2])
    expected = (resized[top : top + 224, left : left + 224] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]

    actual = acl.Preprocess.imagenet()(picture, acl.TensorInfo(("batch", 3, "height", "width")))
    np.testing.assert_allclose(actual, expected.transpose(2, 0, 1)[None], atol=1e-6)
    assert actual.dtype == np.float32


@given(extents, extents, st.integers(4, 40), st.integers(4, 40))
def test_a_crop_has_no_border_and_a_letterbox_keeps_the_proportions(height, width, wanted_height, wanted_width):
    white, info = np.full((height, width, 3), 255, np.uint8), same_size(wanted_height, wanted_width)
    assert (replace(PIXELS, fit="crop")(white, info) == 255).all()

    boxed = replace(PIXELS, fit="letterbox", fill=7)(white, info)
    assert set(np.unique(boxed)) <= {7, 255}
    ratio = min(wanted_height / height, wanted_width / width)
    for inside, own, wanted in zip(np.nonzero(boxed[:, :, 0] == 255), (height, width), info.shape[:2], strict=True):
        assert abs(np.ptp(inside) + 1 - own * ratio) < 1
        assert abs(inside.min() - (wanted - 1 - inside.max())) <= 1


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_resize_with_bgr_coefficients(interpolation):
    pixels = noise(20, 30, 3)
    preprocess = acl.Preprocess(interpolation=interpolation, channels="BGR", scale=1, mean=(104, 117, 123), std=2)
    resized = np.asarray(Image.fromarray(pixels).resize((9, 7), Image.Resampling[interpolation.upper()]))
    expected = (resized[:, :, ::-1] - np.array([104, 117, 123])) / 2
    np.testing.assert_array_equal(preprocess(pixels, acl.TensorInfo((3, 7, 9))), expected.transpose(2, 0, 1))


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "1"])
def test_any_mode_becomes_the_inputs_colours(mode):
    picture = Image.fromarray(noise(5, 6, 3)).convert(mode)
    np.testing.assert_array_equal(PIXELS(picture, same_size(5, 6)), picture.convert("RGB"))
    np.testing.assert_array_equal(PIXELS(picture, same_size(5, 6, 1))[:, :, 0], picture.convert("L"))


def test_files_are_turned_upright_and_deep_greys_scaled(tmp_path):
    pixels = noise(4, 6, 3)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(pixels).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(PIXELS(tmp_path / "turned.png", same_size(6, 4)), np.rot90(pixels, -1))

    Image.fromarray(pixels[:, :, 0] * np.uint16(257)).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(PIXELS(tmp_path / "deep.png", same_size(4, 6, 1)), pixels[:, :, :1])


@pytest.mark.parametrize(("dtype", "offset"), [("uint8", 0), ("int8", -128), ("int32", 0)])
def test_integer_inputs_get_plain_pixels(dtype, offset):
    pixels = noise(4, 6, 3)
    actual = acl.Preprocess(mean=0.5)(pixels, acl.TensorInfo((4, 6, 3), dtype))
    np.testing.assert_array_equal(actual, pixels.astype(int) + offset)
    assert actual.dtype == dtype


@pytest.mark.parametrize("shape", [(4, 6, 3), (3, 4, 6), (1, 4, 6, 3), ("batch", 3, 4, 6)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_nothing_is_prepared_twice(shape, dtype):
    preprocess, info = acl.Preprocess(fit="crop", crop_fraction=0.5, channels="BGR"), acl.TensorInfo(shape, dtype)
    prepared = preprocess.for_input(noise(20, 30, 3), info)
    np.testing.assert_array_equal(prepared, preprocess(noise(20, 30, 3), info))
    assert preprocess.for_input(prepared, info) is prepared


def test_a_network_takes_a_batch_of_pictures():
    network = (acl.Stream(acl.TensorInfo(("batch", 3, 4, 6))) << Copy().bind(name="y")).finalize(preprocess=PIXELS)
    frames = noise(2, 4, 6, 3)
    for batch in (frames, list(frames), [Image.fromarray(frame) for frame in frames]):
        np.testing.assert_array_equal(network.run(batch)["y"], frames.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    "option",
    [
        {"fit": "zoom"},
        {"crop_fraction": 0},
        {"size": 224},
        {"size": (2.5, 3)},
        {"fill": 256},
        {"mean": "0.5"},
        {"std": (1, 0, 1)},
        {"scale": float("nan")},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(acl.Error, match=f"^{next(iter(option))} is"):
        acl.Preprocess(**option)


@pytest.mark.parametrize(
    ("options", "pictures", "shape", "message"),
    [
        ({}, "missing.png", (3, 4, 4), "missing.png: cannot be read as a picture: No such file"),
        ({}, np.zeros((4, 4, 3)), (3, 4, 4), "float64.*expected uint8"),
        ({}, Image.new("F", (4, 4)), (3, 4, 4), "has mode F"),
        ({}, [], (1, 3, 4, 4), "got 0 pictures"),
        ({}, [noise(4, 4), noise(5, 5)], (2, 3, "height", "width"), "differ in size"),
        ({}, noise(4, 4), (1, 3, 4, 3), "give layout="),
        ({}, noise(4, 4), (1, 16), "three or four axes"),
        ({"layout": "NCHW"}, noise(4, 4), (1, 4, 4, 3), "has 4 colours"),
        ({"mean": (1, 2, 3)}, noise(4, 4), (1, 4, 4), "mean is"),
        ({"fit": "crop"}, noise(1, 50_000), (3, 224, 224), "pixels, expected 1 to"),
    ],
)
def test_a_bad_picture_is_refused(options, pictures, shape, message):
    with pytest.raises(acl.Error, match=message):
        acl.Preprocess(**options)(pictures, acl.TensorInfo(shape))


def test_a_truncated_file_is_refused(tmp_path):
    path = tmp_path / "cut.jpg"
    Image.fromarray(noise(64, 64, 3)).save(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(acl.Error, match=r"cut\.jpg: .*truncated"):
        PIXELS(path, same_size(4, 4))
    with Image.open(path) as lazy, pytest.raises(acl.Error, match="truncated"):
        PIXELS(lazy, same_size(4, 4))
