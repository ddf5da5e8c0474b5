"""Random networks whose layers fork and join."""

from support.models import Net

_ACTIVATIONS = None, "relu", "relu6"


def branching(seed, size=24, depth=9):
    """A TFLite file. Each layer reads recent tensors, and those that nothing reads are outputs."""
    net = Net(seed, unsigned=seed % 5 == 4)
    random = net.random

    def pick(options):
        return options[random.integers(len(options))]

    def window():
        return {
            "size": pick([(1, 1), (1, 1), (3, 3), (3, 3), (5, 3), (2, 1)]),
            "strides": pick([(1, 1)] * 5 + [(2, 2), (2, 1)]),
            "activation": pick(_ACTIVATIONS),
        }

    def channels():
        return pick([3, 4, 8, 13, 16, 24])

    def alike(x, rank):
        return pick([y for y in tensors if net.shape(y)[:rank] == net.shape(x)[:rank]])

    def residual(x):
        y = net.depthwise(net.conv(x, 3 * net.shape(x)[3] % 50, activation="relu6"))
        return net.add(x, net.conv(y, net.shape(x)[3]))

    def concatenate(x):
        y = net.relu(alike(x, 3), quantization=net.quantization(x))
        shape = *net.shape(x)[:3], net.shape(x)[3] + net.shape(y)[3]
        return net.same("CONCATENATION", [x, y], shape, "ConcatenationOptions", axis=3)

    def excite(x):
        pooled = net.pool(x, "AVERAGE", net.shape(x)[1:3])
        gate = net.relu(net.conv(pooled, net.shape(x)[3]), "LOGISTIC", (1 / 256, -128))
        return net.add(x, gate, kind="MUL")

    def fold(x):
        _, height, width, depth = net.shape(x)
        return net.reshape(x, (1, width, height, depth))

    layers = [
        *[lambda x: net.conv(x, channels(), **window())] * 3,
        *[lambda x: net.depthwise(x, **window() | {"size": pick([(3, 3), (5, 5)])})] * 2,
        *[lambda x: net.add(x, alike(x, 4)), residual] * 2,
        lambda x: net.pool(x, pick(["MAX", "AVERAGE"]), (3, 3), (2, 2), "SAME"),
        lambda x: net.relu(x, quantization=(0.04, -9)),
        lambda x: net.pad(x, [(0, 0), (2, 1), (0, pick([0, 2])), (0, 0)]),
        concatenate,
        excite,
        fold,
    ]
    sizes = random.integers(size // 3, size + 1, 2).tolist()
    tensors = [net.input((1, *sizes, channels()))]
    for _ in range(random.integers(2, depth + 1)):
        tensors.append(pick(layers)(pick(tensors[-2:] + tensors[-1:] * 3)))
    read = {x for operator in net.graph.operators for x in operator.inputs}
    return net.build(*(x for x in tensors if x not in read))
