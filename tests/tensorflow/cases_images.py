"""Ops on images and signals, and dilated convolutions as TensorFlow writes them."""

from case import Case, floats, integers, pair, raw, tf, weights

MODES = {"plain": {}, "corners": {"align_corners": True}, "centres": {"half_pixel_centers": True}}


def resize(op, mode):
    sizes = [[6, 7], [1, 3]]
    return Case(lambda x: [getattr(raw, op)(images=x, size=size, **mode) for size in sizes], floats(1, 3, 5, 1))


def patches(x, padding):
    window = {"ksizes": [1, 2, 2, 1], "strides": [1, 2, 3, 1], "rates": [1, 1, 2, 1]}
    return raw.ExtractImagePatches(images=x, padding=padding, **window)


def between(x, blocks, paddings, crops, layer):
    return tf.batch_to_space(layer(tf.space_to_batch(x, blocks, paddings)), blocks, crops)


def dilated(layer):
    return Case(lambda x: between(x, [2, 3], [[2, 3], [1, 3]], [[0, 1], [0, 1]], layer), floats(2, 3, 5, 2))


def conv(x, padding="VALID"):
    return tf.nn.conv2d(x, weights(3, 2, 2, 2), 1, padding)


def causal(x, length):
    return between(
        x, [4], [[4, -length % 4]], [[0, -length % 4]], lambda y: tf.nn.conv1d(y, weights(2, 2, 3), 1, "VALID")
    )


CASES = {
    **{
        f"{name.lower()}_{title}": resize(f"Resize{name}", mode)
        for name in ("Bilinear", "NearestNeighbor", "Bicubic")
        for title, mode in MODES.items()
    },
    "bilinear_bytes": Case(
        lambda x: raw.ResizeBilinear(images=x, size=[3, 3]), integers(1, 2, 2, 1, low=0, dtype="uint8")
    ),
    "nearest_rounding": Case(
        lambda x: [raw.ResizeNearestNeighbor(images=x, size=[1, n]) for n in (41, 46, 82)], floats(1, 1, 14, 1)
    ),
    "space_to_depth": Case(lambda x: tf.nn.space_to_depth(x, 2), floats(1, 2, 4, 3)),
    "depth_to_space": Case(lambda x: tf.nn.depth_to_space(x, 2), floats(1, 2, 3, 8)),
    "patches": Case(lambda x: [patches(x, "SAME"), patches(x, "VALID")], floats(1, 3, 7, 2)),
    "space_to_batch": Case(
        lambda x: raw.SpaceToBatch(input=x, paddings=[[1, 0], [0, 0]], block_size=2), floats(2, 3, 2, 1)
    ),
    "batch_to_space": Case(
        lambda x: raw.BatchToSpace(input=x, crops=[[1, 0], [0, 1]], block_size=2), floats(8, 2, 2, 1)
    ),
    "space_to_batch_nd": Case(lambda x: tf.space_to_batch(x, [3], [[1, 1]]), floats(2, 4, 2)),
    "batch_to_space_nd": Case(lambda x: tf.batch_to_space(x, [2, 3], [[0, 1], [2, 0]]), floats(6, 2, 2, 1)),
    "dilated": dilated(conv),
    "dilated_biased": dilated(lambda x: tf.nn.silu(tf.nn.bias_add(conv(x), weights(2)))),
    "dilated_depthwise": dilated(lambda x: tf.nn.depthwise_conv2d(x, weights(3, 2, 2, 2), [1, 1, 1, 1], "VALID")),
    # The converter gets this one wrong: LiteRT and Ingot agree on its file, but not with TensorFlow.
    "dilated_1d": Case(lambda x, y: [causal(x, 7), causal(y, 3)], floats(1, 7, 2), floats(1, 3, 2), skip=["tflite"]),
    "not_dilated_same": Case(dilated(lambda x: conv(x, "SAME")).function, floats(2, 3, 5, 2)),
    "not_dilated_by_place": dilated(lambda x: conv(x) * weights(2, 1)),
    "complex_parts": Case(lambda x, y: tf.math.conj(raw.Complex(real=x, imag=y)), floats(2, 3), floats(3)),
    "complex_abs": Case(lambda x: [tf.abs(pair(x)), tf.abs(tf.complex(x * 1e30, x * 0.0))], floats(5)),
    "angle": Case(lambda x: raw.Angle(input=pair(x)), floats(8)),
    "fft": Case(lambda x: [tf.signal.fft(pair(x)), tf.signal.ifft(pair(x))], floats(2, 6)),
    "fft_2d": Case(lambda x: [tf.signal.fft2d(pair(x)), tf.signal.ifft2d(pair(x))], floats(3, 4)),
    "fft_3d": Case(lambda x: [tf.signal.fft3d(pair(x)), tf.signal.ifft3d(pair(x))], floats(2, 2, 3)),
    "rfft": Case(lambda x: [tf.signal.rfft(x, [n]) for n in (4, 16)], floats(2, 9)),
    "irfft": Case(lambda x: [tf.signal.irfft(pair(x), [n]) for n in (8, 7)], floats(2, 5)),
    "rfft_2d": Case(lambda x: tf.signal.rfft2d(x, [2, 4]), floats(3, 4)),
    "irfft_2d": Case(lambda x: tf.signal.irfft2d(pair(x), [2, 4]), floats(3, 3)),
    "rfft_3d": Case(lambda x: tf.signal.irfft3d(tf.signal.rfft3d(x)[:, ::-1], [2, 3, 2]), floats(2, 3, 2)),
    "stft": Case(lambda x: tf.abs(tf.signal.stft(x, 12, 8)), floats(1, 30)),
}
