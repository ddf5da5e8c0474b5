"""Hypothesis strategies for TFLite files of one random layer, or of a few."""

from contextvars import ContextVar

from hypothesis import strategies as st

from support.models import Net

UNSIGNED = ContextVar("unsigned", default=False)
"""Whether the files are uint8."""

zero_points = st.one_of(st.sampled_from([-128, 0, 127]), st.integers(-128, 127))
scales = st.floats(-3.5, 0.5).map(lambda exponent: 10**exponent)
gains = st.one_of(st.floats(-1, 1), st.floats(-9, 12)).map(lambda exponent: 2**exponent)
activations = st.sampled_from([None, "relu", "relu6"])
paddings = st.sampled_from(["SAME", "VALID"])
channels = st.one_of(st.integers(1, 9), st.sampled_from([12, 16, 24, 32]), st.integers(10, 40))
shapes = st.lists(st.integers(1, 9), min_size=1, max_size=4).map(tuple)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


weights = st.fixed_dictionaries(
    {
        "per_channel": st.booleans(),
        "gain": gains,
        "bias": st.sampled_from([1.0, 1.0, 0.1, 30.0, None]),
        "zero_point": zero_points,
        "activation": activations,
        "weights_zero": st.one_of(st.none(), zero_points),
        "outliers": st.one_of(st.none(), st.integers(0, 6)),
    }
)


def start(draw, shape):
    net = Net(draw(st.integers(0, 2**32)), UNSIGNED.get())
    return net, net.input(shape, draw(scales), draw(zero_points))


def image(draw, extent, depth):
    height, width = (draw(st.integers(n, n + 14)) for n in extent)
    return start(draw, (draw(st.sampled_from([1, 1, 1, 2])), height, width, depth))


def geometry(draw, size):
    dilations = draw(st.one_of(st.just((1, 1)), st.just((1, 1)), pairs(1, 3)))
    options = {"dilations": dilations, "strides": draw(pairs(1, 3)), "padding": draw(paddings)}
    extent = [(n - 1) * d + 1 for n, d in zip(size, dilations, strict=True)]
    return options, extent if options["padding"] == "VALID" else (1, 1)


@st.composite
def convolutions(draw):
    size = draw(st.one_of(st.just((1, 1)), st.just((3, 3)), pairs(1, 5)))
    options, extent = geometry(draw, size)
    groups = draw(st.sampled_from([1, 1, 1, 1, 2, 3]))
    net, x = image(draw, extent, draw(channels) * groups)
    net.conv(x, draw(channels) * groups, size, groups=groups, **options, **draw(weights))
    return net.build()


@st.composite
def depthwise_convolutions(draw):
    size = draw(st.one_of(st.just((3, 3)), pairs(1, 5), pairs(1, 10)))
    options, extent = geometry(draw, size)
    net, x = image(draw, extent, draw(channels))
    net.depthwise(x, size, draw(st.sampled_from([1, 1, 1, 2, 3])), **options, **draw(weights))
    return net.build()


@st.composite
def dense_layers(draw):
    rows = draw(st.sampled_from([(1,), (1,), (3,), (2, 5)]))
    net, x = start(draw, (*rows, draw(st.integers(1, 300))))
    net.dense(x, draw(st.integers(1, 70)), keep_dims=draw(st.booleans()), **draw(weights))
    return net.build()


@st.composite
def pools(draw):
    size, padding = draw(pairs(1, 6)), draw(paddings)
    net, x = image(draw, size if padding == "VALID" else (1, 1), draw(channels))
    kind = draw(st.sampled_from(["MAX", "AVERAGE"]))
    net.pool(x, kind, size, draw(pairs(1, 3)), padding, draw(activations))
    return net.build()


@st.composite
def additions(draw, kinds=("ADD",)):
    shape = draw(shapes)

    def broadcast():
        kept = [draw(st.sampled_from([size, size, 1])) for size in shape]
        return tuple(kept[draw(st.integers(0, len(shape) - 1)) :])

    full = draw(st.booleans())
    net, x = start(draw, shape if full else broadcast())
    other = draw(st.sampled_from([net.input, net.input, net.constant]))
    y = other(shape if full else broadcast(), draw(scales), draw(zero_points))
    net.add(
        x,
        y,
        draw(activations),
        2 ** draw(st.floats(-4, 6)),
        draw(zero_points),
        draw(st.sampled_from(kinds)),
    )
    return net.build()


@st.composite
def lone_activations(draw):
    net, x = start(draw, draw(shapes))
    quantization = draw(st.one_of(st.none(), st.tuples(scales, zero_points)))
    net.relu(x, draw(st.sampled_from(["RELU", "RELU6"])), quantization)
    return net.build()


@st.composite
def softmaxes(draw):
    net, x = start(draw, (*draw(shapes)[:2], draw(st.integers(1, 200))))
    net.softmax(x, draw(st.sampled_from([1.0, 0.3, 2.5])))
    return net.build()


@st.composite
def pads(draw):
    shape = draw(shapes)
    net, x = start(draw, shape)
    net.pad(x, [draw(pairs(0, 3)) for _ in shape])
    return net.build()


@st.composite
def networks(draw):
    """A branching network whose layers mostly keep their signal."""
    net, x = start(draw, (1, draw(st.integers(4, 24)), draw(st.integers(4, 24)), draw(channels)))
    seen = [x]
    for _ in range(draw(st.integers(2, 7))):
        options = {"activation": draw(st.sampled_from([None, "relu"]))}
        strides = draw(st.sampled_from([(1, 1), (1, 1), (2, 2)]))
        x = draw(st.sampled_from([x, x, x, *seen]))
        _, height, width, depth = net.shape(x)
        match draw(st.sampled_from(["conv", "pointwise", "depthwise", "add", "pool", "move"])):
            case "conv":
                x = net.conv(x, draw(channels), draw(pairs(1, 4)), strides, **options)
            case "pointwise":
                x = net.conv(x, draw(st.one_of(st.just(depth), channels)), **options)
            case "depthwise":
                size = draw(st.sampled_from([(3, 3), (3, 3), (5, 5)]))
                x = net.depthwise(x, size, strides=strides, **options)
            case "add":
                other = draw(st.sampled_from([y for y in seen if net.shape(y) == net.shape(x)]))
                x = net.add(x, other, **options)
            case "pool":
                x = net.pool(x, draw(st.sampled_from(["MAX", "AVERAGE"])), (3, 2), strides, "SAME")
            case _ if draw(st.booleans()):
                x = net.pad(x, [(0, 0), draw(pairs(0, 2)), draw(pairs(0, 2)), (0, 0)])
            case _:
                x = net.reshape(x, (1, width, height, depth))
        seen.append(x)
    if draw(st.booleans()):
        x = net.softmax(net.dense(x, draw(channels)))
    return net.build(*dict.fromkeys([x, draw(st.sampled_from([x, x, *seen[1:]]))]))


def draw_model(data, strategy, unsigned):
    token = UNSIGNED.set(unsigned)
    try:
        return data.draw(strategy)
    finally:
        UNSIGNED.reset(token)


LAYERS = {
    "convolution": convolutions(),
    "depthwise": depthwise_convolutions(),
    "dense": dense_layers(),
    "pool": pools(),
    "add": additions(),
    "activation": lone_activations(),
    "softmax": softmaxes(),
    "pad": pads(),
    "network": networks(),
}
