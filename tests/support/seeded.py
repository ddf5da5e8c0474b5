"""Networks of the usual families, drawn from a seed, and single layers of every kernel."""

import random
from math import prod

from support.models import Net

MACS = range(2_000_000, 15_000_001)
MOST_WEIGHTS, MOST_ELEMENTS = 200_000, 100_000
"""So that a network fits L2: the floor leaves out external memory."""
RELU = {"activation": "relu", "zero_point": -128}


class Drawn(Net):
    """Counts its MACs and weights."""

    def __init__(self, seed, unsigned):
        super().__init__(seed, unsigned)
        self.macs = self.weights = self.largest = 0

    def weighted(self, x, shape, axis, output, **options):
        self.macs += prod(output) * prod(shape) // shape[axis]
        self.weights += prod(shape) + 20 * shape[axis]
        self.largest = max(self.largest, prod(output))
        return super().weighted(x, shape, axis, output, **options)

    def classify(self, x, classes):
        return self.softmax(self.dense(self.reduce(x, "MEAN", [1, 2]), classes))


def _stem(net, draw, channels):
    side = draw.choice([48, 64, 80, 96])
    x = net.input((1, side, draw.choice([side, side, 64]), draw.choice([1, 3, 3])))
    return net.conv(x, channels, (3, 3), (2, 2), **RELU)


def _inverted_residuals(net, draw, excites=False):
    x = _stem(net, draw, channels := draw.choice([8, 16]))
    for _ in range(draw.randint(3, 4)):
        channels += draw.choice([8, 8, 16])
        for block in range(draw.randint(1, 3)):
            wide, size = net.shape(x)[3] * draw.choice([2, 3, 4, 6]), draw.choice([3, 5])
            y = net.conv(x, wide, **RELU)
            y = net.depthwise(y, (size, size), strides=(1, 1) if block else (2, 2), **RELU)
            if excites:
                squeezed = net.conv(net.reduce(y, "MEAN", [1, 2], True), wide // 4, **RELU)
                y = net.add(y, net.function(net.conv(squeezed, wide), "LOGISTIC"), kind="MUL")
            y = net.conv(y, channels)
            x = net.add(x, y) if block else y
    net.classify(net.conv(x, 4 * channels, **RELU), draw.randint(2, 40))


def _vgg(net, draw):
    side, channels = draw.choice([24, 28, 32, 40, 48]), draw.choice([8, 12, 16, 24])
    x = net.input((1, side, side, draw.choice([1, 3])))
    for stage in range(3):
        for _ in range(draw.randint(1, 2)):
            x = net.conv(x, channels << stage, (3, 3), **RELU)
        x = net.pool(x, "MAX", (2, 2))
    net.softmax(net.dense(net.dense(x, draw.choice([32, 64]), **RELU), 10))


def _temporal(net, draw):
    """Time runs along either axis of the image, as converters differ."""
    order = draw.choice([1, -1])
    x = net.input((1, *(1, draw.randint(80, 400))[::order], draw.choice([3, 6, 13, 40])))
    x = net.conv(x, channels := draw.choice([24, 32, 48, 64]), (1, 3)[::order], **RELU)
    for block in range(draw.randint(3, 6)):
        if draw.random() < 0.5:
            y = net.conv(x, channels, (1, 3)[::order], dilations=(1, 2**block)[::order], **RELU)
        else:
            y = net.depthwise(x, (1, draw.choice([5, 9, 11, 15]))[::order], **RELU)
        x = net.add(x, net.conv(y, channels), "relu", zero_point=-128)
    net.classify(x, draw.randint(2, 12))


def _unet(net, draw):
    side, channels = draw.choice([24, 32, 40, 48]), draw.choice([4, 8, 12])
    x, skips = net.input((1, side, side, draw.choice([1, 3]))), []
    for level in range(draw.randint(2, 3)):
        for _ in range(draw.randint(1, 2)):
            x = net.conv(x, channels << level, (3, 3), **RELU)
        skips.append(x)
        x = net.pool(x, "MAX", (2, 2))
    x = net.conv(x, channels << len(skips), (3, 3), **RELU)
    way = draw.choice(["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR", None])
    for skip in reversed(skips):
        _, *size, depth = net.shape(skip)
        x = net.resize(x, way, size) if way else net.transposed_conv(x, depth, (2, 2), (2, 2))
        # The parts of a concatenation share one scale.
        net.graph.tensors[x].quantization = net.graph.tensors[skip].quantization
        if way:
            source = net.graph.operators[-1].inputs[0]
            net.graph.tensors[source].quantization = net.graph.tensors[skip].quantization
        x = net.conv(net.concat([x, skip], 3), depth, (3, 3), **RELU)
    net.conv(x, draw.randint(1, 4))


def _odd_channels(net, draw):
    x = _stem(net, draw, channels := draw.randrange(7, 20, 2))
    for stage in range(draw.randint(3, 4)):
        for block in range(draw.randint(1, 2)):
            strides = (2, 2) if stage and not block else (1, 1)
            channels += draw.randrange(2, 20, 2)
            if draw.random() < 0.5:
                x = net.conv(x, channels, (3, 3), strides, **RELU)
            else:
                x = net.conv(net.depthwise(x, strides=strides, **RELU), channels, **RELU)
    net.classify(x, draw.randrange(3, 30, 2))


FAMILIES = {
    "inverted": _inverted_residuals,
    "excite": lambda net, draw: _inverted_residuals(net, draw, excites=True),
    "vgg": _vgg,
    "temporal": _temporal,
    "unet": _unet,
    "odd": _odd_channels,
}


def network(family, seed, unsigned=False):
    """A TFLite file. It draws until the network has the right size."""
    draw = random.Random(f"{family} {seed}")
    while True:
        FAMILIES[family](net := Drawn(seed, unsigned), draw)
        if net.macs in MACS and net.weights < MOST_WEIGHTS and net.largest < MOST_ELEMENTS:
            return net.build()


def _attention(net, x):
    scores = net.softmax(net.matmul(x, net.input(net.shape(x), 0.04, 5), flip=True))
    return net.matmul(scores, net.input(net.shape(x), 0.04, -9))


def _image(size):
    return 1, 8 * size, 8 * size, 16 * size


LAYERS = {
    "conv 3x3": (_image, lambda n, x: n.conv(x, n.shape(x)[3], (3, 3), **RELU)),
    "conv 1x1": (_image, lambda n, x: n.conv(x, 2 * n.shape(x)[3], **RELU)),
    "conv first": (
        lambda s: (1, 32 * s, 32 * s, 3),
        lambda n, x: n.conv(x, 16, (3, 3), (2, 2), **RELU),
    ),
    "conv transposed": (_image, lambda n, x: n.transposed_conv(x, 16, (2, 2), (2, 2))),
    "depthwise 3x3": (_image, lambda n, x: n.depthwise(x, **RELU)),
    "depthwise 3x3 strided": (_image, lambda n, x: n.depthwise(x, strides=(2, 2), **RELU)),
    "depthwise 3x3 dilated": (_image, lambda n, x: n.depthwise(x, dilations=(2, 2), **RELU)),
    "depthwise 3x3 doubled": (_image, lambda n, x: n.depthwise(x, multiplier=2, **RELU)),
    "depthwise 5x5": (_image, lambda n, x: n.depthwise(x, (5, 5), **RELU)),
    "depthwise 7x7": (_image, lambda n, x: n.depthwise(x, (7, 7), **RELU)),
    "depthwise 9x1": (
        lambda s: (1, 64 * s, 1, 32 * s),
        lambda n, x: n.depthwise(x, (9, 1), **RELU),
    ),
    "fully connected": (lambda s: (1, 200 * s), lambda n, x: n.dense(x, n.shape(x)[1] // 2)),
    "max pool": (_image, lambda n, x: n.pool(x, "MAX", (2, 2))),
    "average pool": (_image, lambda n, x: n.pool(x, "AVERAGE", (3, 3), (2, 2), "SAME")),
    "mean": (_image, lambda n, x: n.reduce(x, "MEAN", [1, 2])),
    "add": (_image, lambda n, x: n.add(x, n.input(n.shape(x), 0.07, 9))),
    "mul": (_image, lambda n, x: n.add(x, n.input(n.shape(x), 0.07, 9), kind="MUL")),
    "mul by channel": (_image, lambda n, x: n.add(x, n.input(n.shape(x)[3:], 0.07, 9), kind="MUL")),
    "function": (_image, lambda n, x: n.function(x, "TANH")),
    "bilinear": (_image, lambda n, x: n.resize(x, "RESIZE_BILINEAR", (23, 37))),
    "softmax": (lambda s: (1, 111 * s * s), Net.softmax),
    "attention": (lambda s: (2, 16 * s, 16 * s), _attention),
    "lstm": (lambda s: (1, 8, 16 * s), lambda n, x: n.lstm(x, 2 * n.shape(x)[2])),
}
"""Each has its input's shape for a size, and the layer."""


def layer(kind, size, seed=0, unsigned=False):
    net, (shape, add) = Net(seed, unsigned), LAYERS[kind]
    add(net, net.input(shape(size)))
    return net.build()
