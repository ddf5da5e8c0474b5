"""
Commands come to L1 a page at a time. Where L2 has no room for them all, it holds only the first
page, and the others come from flash in chapters, of which it holds two at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ..chip import GAP8
from ..dialects import npu
from ..dialects.attributes import require
from .commands import PAGE_SLOT, TO_L1, Base, Command, Kind, fused, request, size_of, start, sync

_SHORT_PAGE = npu.PAGE_BYTES - (8 + 8 * GAP8.external_in_flight) // 2
"""Two of these leave room for the queue of requests."""
_MOST_PAGES = 24
"""In a chapter. Nothing runs until the first has come."""
LEAST_BYTES = 3 * _SHORT_PAGE
"""Of L2, for any number of commands."""


@dataclass(frozen=True)
class Chapters:
    flash: int
    arena: int
    """The offsets of the first in flash, and of the two buffers in L2."""
    pages: int

    @staticmethod
    def within(room: int, flash: int, arena: int) -> "Chapters":
        return Chapters(flash, arena, min(max((room // _SHORT_PAGE - 1) // 2, 1), _MOST_PAGES))

    @property
    def size(self) -> int:
        """Of one buffer."""
        return self.pages * _SHORT_PAGE

    def buffer(self, chapter: int) -> int:
        return self.arena + chapter % 2 * self.size


def paginate(commands: Sequence[Command], chapters: Chapters | None = None) -> list[list[Command]]:
    """Every page but the last starts to fetch the next, and ends by jumping there."""
    has_queue = chapters or any(command.kind is Kind.REQUEST for command in commands)
    size = _SHORT_PAGE if has_queue else npu.PAGE_BYTES
    pages = list(map(fused, _cut(commands, size, chapters)))
    pages[-1].append(sync(Kind.BARRIER | Kind.END))
    for index, page in enumerate(pages[:-1]):
        page.append(sync(Kind.WAIT | Kind.BARRIER | Kind.JUMP, PAGE_SLOT, size * (1 - index % 2)))

    # A head's size doesn't depend on the sizes that it names.
    guess = range(len(pages) + 1)
    sizes = (size_of(_head(i, guess, size, chapters) + page) for i, page in enumerate(pages))
    starts = [0, *accumulate(sizes)]
    return _numbered([_head(i, starts, size, chapters) + page for i, page in enumerate(pages)])


def opening(first: Sequence[Command]) -> list[Command]:
    """What a run starts with, to fetch the first page."""
    fetch = start(PAGE_SLOT, size_of(first) | TO_L1, 0, Base.COMMANDS, 0, 0, "first page")
    return [fetch, sync(Kind.WAIT | Kind.BARRIER | Kind.JUMP, PAGE_SLOT)]


def _head(index: int, starts: Sequence[int], size: int, chapters: Chapters | None) -> list[Command]:
    """What a page does to get the next. `starts` has the offset of each, and then the end."""
    if index + 2 >= len(starts):
        return []
    head, base, source = list[Command](), Base.COMMANDS, starts[index + 1]
    if chapters:
        chapter, within = divmod(index, chapters.pages)
        base, source = Base.ARENA, chapters.buffer(chapter) + source - starts[index + 1 - within]

        def fetch(chapter: int) -> list[Command]:
            first = 1 + chapter * chapters.pages
            if len(own := starts[first : first + chapters.pages + 1]) < 2:
                return []
            l3, l2 = chapters.flash + own[0] - starts[1], chapters.buffer(chapter)
            return [request(chapter, True, Base.FLASH, l3, l2, own[-1] - own[0])]

        if not within:
            head += *fetch(0)[: index == 0], sync(Kind.AWAIT, ticket=chapter), *fetch(chapter + 1)
    command, place = starts[index + 2] - starts[index + 1] | TO_L1, size * (1 - index % 2)
    return [*head, start(PAGE_SLOT, command, place, base, source, 0, "next page")]


def _cut(
    commands: Sequence[Command], size: int, chapters: Chapters | None
) -> Iterator[list[Command]]:
    """Each page ends in a barrier. Where it can, that is one that the commands had anyway."""

    def room_of(index: int) -> int:
        endless = range(index + 2 * _MOST_PAGES + 2)
        return size - size_of([*_head(index, endless, size, chapters), sync(Kind.END)])

    page, used, index, room = list[Command](), 0, 0, room_of(0)
    for command in commands:
        if used + size_of([command]) > room:
            barriers = [i for i, other in enumerate(page) if other.kind is Kind.BARRIER]
            end = barriers[-1] if barriers and size_of(page[barriers[-1] :]) < room / 2 else None
            yield page[:end]
            page, index = [] if end is None else page[end + 1 :], index + 1
            used, room = size_of(page), room_of(index)
        page.append(command)
        used += size_of([command])
    yield page


def _numbered(pages: list[list[Command]]) -> list[list[Command]]:
    """A wait for a request becomes one for the count of requests up to it."""
    counts, served = dict[object, int](), 0
    for page in pages:
        for index, command in enumerate(page):
            if command.kind is Kind.REQUEST:
                counts[command.ticket] = len(counts) + 1
                require(len(counts) - served <= GAP8.external_in_flight, "too many requests wait")
            elif command.kind is Kind.AWAIT:
                served = max(served, counts[command.ticket])
                page[index] = replace(command, words=sync(Kind.AWAIT, 0, served % 2**16).words)
    return pages
