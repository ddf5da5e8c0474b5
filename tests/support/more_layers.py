"""Hypothesis strategies for TFLite files of the ops beyond a plain CNN's."""

import numpy as np
from hypothesis import strategies as st

from support.layers import (
    additions,
    channels,
    image,
    paddings,
    pairs,
    scales,
    shapes,
    start,
    zero_points,
)

gains = st.floats(-2, 2).map(lambda exponent: 2**exponent)


@st.composite
def functions(draw, kind):
    net, x = start(draw, (256,))
    scale, zero_point = net.quantization(x)[0] * draw(gains), draw(zero_points)
    if kind in ("RSQRT", "LOG"):
        net.graph.tensors[x].quantization.zeroPoint, scale = [-128], draw(scales)
    table, options = None, {}
    if kind == "LEAKY_RELU":
        table, options = "LeakyReluOptions", {"alpha": draw(st.floats(0.01, 2))}
    if kind == "GELU":
        table, options = "GeluOptions", {"approximate": draw(st.booleans())}
    net.function(x, kind, (scale, zero_point), table, **options)
    return net.build()


@st.composite
def reductions(draw, kind):
    net, x = start(draw, shape := draw(shapes))
    axes = draw(st.lists(st.integers(-len(shape), len(shape) - 1), min_size=1, max_size=3))
    keep = draw(st.booleans())
    quantization = net.quantization(x)
    if kind in ("MEAN", "SUM") and draw(st.booleans()):
        quantization = quantization[0] * draw(gains), draw(zero_points)
    net.reduce(x, kind, axes, keep, quantization)
    return net.build()


@st.composite
def arguments(draw, kind):
    net, x = start(draw, shape := draw(shapes))
    axis = draw(st.integers(0, len(shape) - 1))
    output = net.tensor(shape[:axis] + shape[axis + 1 :], type="INT32")
    table = kind.title().replace("_", "") + "Options"
    net.op(kind, [x, net.indices([axis])], output, table, outputType=2)
    return net.build()


@st.composite
def extremes(draw, kind):
    net, x = start(draw, shape := draw(shapes))
    net.same(kind, [x, net.input(shape[-1:], *net.quantization(x))], shape)
    return net.build()


@st.composite
def prelus(draw):
    net, x = image(draw, (1, 1), depth := draw(channels))
    alpha = net.constant((1, 1, depth), 0.004, draw(zero_points))
    net.op(
        "PRELU",
        [x, alpha],
        net.tensor(net.shape(x), net.quantization(x)[0] * draw(gains), draw(zero_points)),
    )
    return net.build()


@st.composite
def resizes(draw, kind):
    net, x = image(draw, (1, 1), draw(channels))
    size = draw(pairs(1, 20))
    flags = draw(st.sampled_from([{}, {"alignCorners": True}, {"halfPixelCenters": True}]))
    net.resize(x, kind, size, **flags)
    return net.build()


@st.composite
def transposed_convolutions(draw):
    net, x = image(draw, (1, 1), draw(channels))
    size, strides, padding, count = (
        draw(pairs(1, 4)),
        draw(pairs(1, 3)),
        draw(paddings),
        draw(channels),
    )
    net.transposed_conv(x, count, size, strides, padding)
    return net.build()


@st.composite
def matrix_products(draw):
    rows, inner, columns = (draw(st.integers(1, 20)) for _ in range(3))
    net, x = start(draw, (2, rows, inner))
    flip = draw(st.booleans())
    y = net.input(
        (draw(st.sampled_from([1, 2])), *(inner, columns)[:: -1 if flip else 1]),
        draw(scales),
        draw(zero_points),
    )
    net.matmul(x, y, flip, draw(zero_points))
    return net.build()


@st.composite
def concatenations(draw):
    net, x = start(draw, shape := draw(shapes))
    axis, extra = draw(st.integers(0, len(shape) - 1)), draw(st.integers(1, 9))
    scale, zero_point = net.quantization(x)
    if net.unsigned:
        scale, zero_point = scale * draw(st.one_of(st.just(0.5), gains)), draw(zero_points)
    y = net.input((*shape[:axis], extra, *shape[axis + 1 :]), scale, zero_point)
    net.concat([x, y, x], axis)
    return net.build()


@st.composite
def movements(draw):
    net, x = start(
        draw,
        shape := (
            draw(st.integers(1, 2)),
            *(2 * n for n in draw(pairs(1, 5))),
            4 * draw(st.integers(1, 3)),
        ),
    )
    batch, height, width, depth = shape
    match kind := draw(
        st.sampled_from(
            [
                "TRANSPOSE",
                "STRIDED_SLICE",
                "MIRROR_PAD",
                "SPACE_TO_DEPTH",
                "DEPTH_TO_SPACE",
                "SPACE_TO_BATCH_ND",
                "GATHER",
                "PADV2",
            ]
        )
    ):
        case "TRANSPOSE":
            net.transpose(x, draw(st.permutations(range(4))))
        case "STRIDED_SLICE":
            steps = [draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
            begin = [draw(st.integers(0, size - 1)) for size in shape]
            result = [
                len(range(size)[b::s]) for size, b, s in zip(shape, begin, steps, strict=True)
            ]
            bounds = map(net.indices, (begin, [0] * 4, steps))
            net.same(kind, [x, *bounds], result, "StridedSliceOptions", endMask=15)
        case "MIRROR_PAD" | "PADV2":
            widths = [
                (0, 0),
                *([draw(st.integers(0, size - 1)) for _ in range(2)] for size in shape[1:]),
            ]
            inputs, result = [x, net.indices(widths)], shape + np.sum(widths, axis=1)
            if kind == "PADV2":
                net.same(kind, [*inputs, net.constant((1,), *net.quantization(x))], result)
            else:
                net.same(kind, inputs, result, "MirrorPadOptions", mode=draw(st.integers(0, 1)))
        case "SPACE_TO_DEPTH":
            net.same(
                kind,
                [x],
                (batch, height // 2, width // 2, depth * 4),
                "SpaceToDepthOptions",
                blockSize=2,
            )
        case "DEPTH_TO_SPACE":
            net.same(
                kind,
                [x],
                (batch, height * 2, width * 2, depth // 4),
                "DepthToSpaceOptions",
                blockSize=2,
            )
        case "SPACE_TO_BATCH_ND":
            block, border = net.indices([2, 2]), net.indices([[0, 0], [0, 0]])
            y = net.same(kind, [x, block, border], (batch * 4, height // 2, width // 2, depth))
            net.same(
                "BATCH_TO_SPACE_ND",
                [y, block, net.indices([[1, 0], [0, 1]])],
                (batch, height - 1, width - 1, depth),
            )
        case _:
            axis = draw(st.integers(0, 3))
            indices = draw(st.lists(st.integers(0, shape[axis] - 1), min_size=1, max_size=5))
            result = *shape[:axis], len(indices), *shape[axis + 1 :]
            net.same(kind, [x, net.indices(indices)], result, "GatherOptions", axis=axis)
    return net.build()


@st.composite
def lstms(draw):
    batch, steps, features, units = (
        draw(st.integers(1, 2)),
        *(draw(st.integers(1, 12)) for _ in range(3)),
    )
    net, x = start(draw, (batch, steps, features))
    zero_point, exponent = draw(st.integers(-3, 3)), draw(st.integers(-13, -9))
    scaling = [draw(gains) for _ in range(8)]
    net.lstm(x, units, zero_point, exponent, scaling, draw(st.sampled_from([0.0, 0.7, 10.0])))
    return net.build()


BOTH = {
    **{
        kind: functions(kind)
        for kind in ("HARD_SWISH", "LEAKY_RELU", "LOGISTIC", "QUANTIZE", "TANH")
    },
    **{kind: reductions(kind) for kind in ("MEAN", "REDUCE_MAX", "REDUCE_MIN")},
    **{kind: arguments(kind) for kind in ("ARG_MAX", "ARG_MIN")},
    **{kind: extremes(kind) for kind in ("MAXIMUM", "MINIMUM")},
    **{kind: resizes(kind) for kind in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")},
    **{kind: additions([kind]) for kind in ("MUL", "SUB")},
    "CONCATENATION": concatenations(),
    "TRANSPOSE_CONV": transposed_convolutions(),
    "movement": movements(),
}
"""For int8 and uint8."""

INT8_ONLY = {
    **{kind: functions(kind) for kind in ("ABS", "ELU", "EXP", "GELU", "LOG", "RSQRT")},
    "BATCH_MATMUL": matrix_products(),
    "LSTM": lstms(),
    "PRELU": prelus(),
    "SQUARED_DIFFERENCE": additions(["SQUARED_DIFFERENCE"]),
    "SUM": reductions("SUM"),
}
