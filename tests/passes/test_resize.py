import pytest

from support.chip import assert_exact
from support.models import Net

FLAGS = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]


@pytest.mark.parametrize("flags", FLAGS)
def test_a_camera_frame_needs_only_a_few_rows_in_l1(flags):
    net = Net()
    net.resize(net.input((1, 244, 324, 1)), "RESIZE_BILINEAR", (97, 96), **flags)
    assert_exact(net.build(), l1=4_000)


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize(
    ("size", "is_dyadic"), [((30, 30), False), ((7, 60), False), ((20, 40), True)]
)
def test_uint8_has_the_bits_of_float32(size, is_dyadic, flags):
    """Thirds and sixths put many results on a tie, where each rounding shows."""
    net = Net(unsigned=True)
    net.resize(net.input((1, 10, 10, 8)), "RESIZE_BILINEAR", size, **flags)
    is_emulated = "xpulp.p.fl1" in str(assert_exact(net.build()).module)
    assert is_emulated == (not is_dyadic or "alignCorners" in flags)
