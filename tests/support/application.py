"""Output folders of every kind, and an application around two of them."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import gapforge
from support.chip import DIGITS, EXAMPLES, module_of
from support.models import Net

C = Path(__file__).parents[1] / "backends" / "c"


def frame():
    """The example's seven, as the AI-deck's camera would see it."""
    image = Image.new("L", (324, 244))
    image.paste(Image.open(EXAMPLES / "seven.png").resize((244, 244)), (40, 0))
    return np.asarray(image).reshape(1, 244, 324, 1)


@cache
def program(prefix):
    net = Net()
    match prefix:
        case "classifier":
            return gapforge.compile(DIGITS, camera=gapforge.Camera(), prefix=prefix)
        case "camera":
            net.softmax(net.dense(net.dense(net.input((1, 16, 16, 3)), 300), 6), beta=1e-3)
            camera, model = gapforge.Camera(), module_of(net.build())
            return gapforge.compile(model, camera=camera, prefix=prefix, l1=20_000, l2=260_000)
        case "other":
            # The wide tensor waits in HyperRAM for what is made of all of it.
            wide = net.conv(net.input((1, 12, 12, 4)), 160)
            x = net.add(wide, net.conv(net.pool(wide, "MAX", (12, 12)), 160))
            outputs, l2 = [net.dense(net.conv(x, 8), 12)], 24_000
        case _:
            image = net.conv(net.input((1, 45, 45, 15)), 15)
            outputs, l2 = [image, net.dense(net.input((1, 200)), 150)], 28_000
    return gapforge.compile(module_of(net.build(*outputs)), prefix=prefix, l1=12_000, l2=l2)


def write_application(folder):
    for prefix in "camera", "other":
        program(prefix).write(folder / prefix)
    shutil.copy(C / "application.c", folder)
    (folder / "frame.h").write_text(",".join(map(str, frame().ravel())))
