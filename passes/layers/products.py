"""The launches of convolutions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from math import gcd, prod
from typing import NamedTuple

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Shape
from ...dialects.npu.regions import Box, ceil_div
from ..kernels.kernel import Axis
from ..kernels.matmul import MatMul
from ..kernels.short import ShortMatMul
from .geometry import box_axes, weight_blocks
from .launches import (
    BANK_BYTES,
    Launch,
    Traffic,
    advanced,
    cold_cycles,
    merged,
    overlapped,
    scaled,
    share,
)

_STAGGER, _LONG_RUN = 20, 10_000


def launch_convolution(op: npu.Conv2DOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *pixels, channels = box_axes(box, op.reaches(), strides)
    (rows, runs, length), (row_gap, column_gap) = op.runs, op.window.dilations
    outer = (
        Axis(op.passes.value.data, (0,)),
        Axis(rows, (row_gap * strides[0][1],)),
        Axis(runs, (column_gap * strides[0][2],)),
    )
    run, repeats = Axis(ceil_div(length, 4), (4,)), op.repeats.value.data
    window = (*merged(outer), run) if repeats else merged((*outer, run))
    counts, steps = tuple(axis.times for axis in window), tuple(axis.steps[0] for axis in window)

    group = op.granule if op.groups else channels.times
    groups = Axis(channels.times // group, (*channels.steps[:2], group))
    parts = [(groups, (0, 0, 0), group)]
    parts += [
        (Axis(1, groups.steps), advanced((0, 0, 0), groups, groups.times), channels.times % group)
    ]
    launches: list[Launch] = []
    for alike, start, count in parts:
        for lanes, offsets, blocks in weight_blocks(op, count * bool(alike.times), 0, start):
            body = MatMul(
                op.form.data,
                lanes,
                1,
                0,
                0,
                counts,
                steps,
                op.offset.value.data,
                repeats,
                op.unsigned is not None,
            )
            options = [_best_tiles(body, offsets, merged(pixels), (alike, blocks), True)]
            if steps in ((), (4,)) and (not repeats or (op.repeated and not op.groups)):
                first = box[3].start // op.block + offsets[1] // op.block_bytes
                alikes = list(_alike_blocks(op, first, offsets, blocks))
                options += _in_registers(body, merged(pixels), alike, alikes)
            launches += map(_staggered, min(options, key=cold_cycles))
    return launches


def _staggered(launch: Launch) -> Launch:
    """
    Where a tile's pixels lie in one bank, cores in step queue up for it in every iteration. On a
    long run it pays to start them apart.
    """
    body, calls = launch.kernel.body, ceil_div(launch.outer.times, GAP8.cores)
    is_crowded = isinstance(body, MatMul) and body.pixels > 3 and body.input_step % BANK_BYTES == 0
    if is_crowded and launch.cycles > calls * _LONG_RUN:
        return replace(launch, kernel=replace(launch.kernel, stagger=_STAGGER))
    return launch


class _Blocks(NamedTuple):
    offsets: Shape
    axis: Axis
    repeated: Shape


def _alike_blocks(op: npu.Conv2DOp, first: int, offsets: Shape, axis: Axis) -> Iterator[_Blocks]:
    """Splits the blocks from the `first` into runs in which the same words come twice."""
    places = op.repeated.get_values() if op.repeated else ()

    def repeated(index: int) -> Shape:
        pairs = zip(places[::2], places[1::2], strict=True)
        return tuple(word for block, word in pairs if block == first + index)

    for words, run in groupby(range(axis.times), repeated):
        start, *others = run
        yield _Blocks(advanced(offsets, axis, start), Axis(1 + len(others), axis.steps), words)


def _in_registers(
    body: MatMul, pixels: tuple[Axis, ...], groups: Axis, runs: Sequence[_Blocks]
) -> Iterator[list[Launch]]:
    """The ways to keep the weights of all or half of a block in registers."""
    words = prod(body.counts)
    # A word across two banks takes one more cycle, and more again as all cores read the same.
    crossing = words * (4 - gcd(4, *(axis.steps[0] for axis in pixels))) // 2

    def parts(run: _Blocks, width: int) -> Iterator[ShortMatMul]:
        for first in range(0, body.lanes, width):
            lanes = min(width, body.lanes - first)
            yield ShortMatMul(
                body.form,
                first,
                lanes,
                words,
                body.unsigned,
                body.repeats,
                run.repeated,
                body.offset,
            )

    for width in 4, 2:
        work = [(run, part) for run in runs for part in parts(run, width)]
        if all(part.fits for _, part in work):
            yield [
                launch
                for ((*starts, output), blocks, _), part in work
                for launch in share(
                    part,
                    part.cycles + crossing,
                    (*starts, output + part.first),
                    (groups, blocks, *pixels),
                    Traffic(0.15),
                )
            ]


@lru_cache(maxsize=4096)
def _best_tiles(
    body: MatMul, offsets: Shape, pixels: tuple[Axis, ...], channels: tuple[Axis, ...], rest: bool
) -> list[Launch]:
    """Chooses how many pixels a body takes, and along which axis. `rest` allows a remainder."""
    options = [share(body, body.cycles, offsets, (*pixels, *channels))]
    for index, axis in enumerate(pixels):
        before, after = pixels[:index], pixels[index + 1 :]
        for width in range(2, min(MatMul.most_pixels(body.form), axis.times) + 1):
            left = axis.times % width
            if left and not rest:
                continue
            wide = replace(body, pixels=width, input_step=axis.steps[0], output_step=axis.steps[2])
            tiles = scaled(axis, width)
            option = share(wide, wide.cycles, offsets, (*before, tiles, *after, *channels))
            if left:
                others = merged((*before, Axis(left, axis.steps), *after))
                start = advanced(offsets, axis, axis.times - left)
                option += _best_tiles(body, start, others, channels, False)
                # A last tile that overlaps the one before needs no kernel of its own.
                tiles = Axis(tiles.times + 1, tiles.steps)
                for launch in share(
                    wide, wide.cycles, offsets, (*before, tiles, *after, *channels)
                ):
                    options.append(
                        overlapped(launch, tiles, scaled(axis, left - width).steps) or option
                    )
            options.append(option)
    return min(options, key=cold_cycles)
