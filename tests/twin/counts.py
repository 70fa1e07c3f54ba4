"""What the twin kernel counted: the output of `failures run --twin`, joined with clang's .gcno files."""
from __future__ import annotations

import os
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Iterator, Optional, Sequence

FUNCTION, BLOCKS, ARCS, LINES = 0x01000000, 0x01410000, 0x01430000, 0x01450000
ENTRY, EXIT = 0, 1


def balance(arcs: Sequence[tuple[int, int]], counts: list[Optional[int]], totals: dict[int, int],
            may_be_negative: bool = False) -> None:
    """Fills in the counts that follow from the rule that what enters a node also leaves it."""
    sides: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for index, (source, target) in enumerate(arcs):
        sides[target][0].append(index)
        sides[source][1].append(index)
    waiting = list(sides)
    while waiting:
        node = waiting.pop()
        for side in sides[node]:
            if side and node not in totals and all(counts[index] is not None for index in side):
                totals[node] = sum(counts[index] or 0 for index in side)
        for side in sides[node] if node in totals else ():
            unknown = [index for index in side if counts[index] is None]
            rest = totals[node] - sum(counts[index] or 0 for index in side)
            for index in unknown if len(unknown) == 1 or (rest == 0 and not may_be_negative) else ():
                counts[index] = rest
                waiting += arcs[index]


def string_at(data: bytes, offset: int) -> tuple[str, int]:
    end = offset + 4 + 4 * struct.unpack_from('<I', data, offset)[0]
    return data[offset + 4:end].rstrip(b'\0').decode(), end


@dataclass(eq=False)
class Notes:
    """One function of one object file. A function of a header has notes in each object that uses it."""
    name: str
    file: str
    line: int
    identity: bytes
    records: list[tuple[int, bytes]] = field(default_factory=list)

    @cached_property
    def arcs(self) -> list[tuple[int, int, bool]]:
        """Each arc's two blocks, and whether it has a counter."""
        return [(struct.unpack_from('<I', data)[0], target, not flags & 1)
                for tag, data in self.records if tag == ARCS for target, flags in struct.iter_unpack('<II', data[4:])]

    @cached_property
    def blocks_of_line(self) -> dict[int, list[int]]:
        blocks = defaultdict(list)
        for data in (data for tag, data in self.records if tag == LINES):
            offset = 4
            while offset < len(data):
                line, = struct.unpack_from('<I', data, offset)
                if line:
                    blocks[line].append(struct.unpack_from('<I', data)[0])
                offset = offset + 4 if line else string_at(data, offset + 4)[1]
        return dict(blocks)

    def counters(self, text: str) -> list[int]:
        values = [0] * sum(counted for _, _, counted in self.arcs)
        for pair in text.split(',') if text else ():
            index, value = pair.split('=')
            values[int(index)] = int(value)
        return values

    @cached_property
    def orphans(self) -> set[int]:
        """The blocks that no arc enters, such as the one that follows a BUG()."""
        return {arc[0] for arc in self.arcs} - {arc[1] for arc in self.arcs} - {ENTRY}

    @cached_property
    def lost_arcs(self) -> list[tuple[int, int]]:
        """Where clang 19 splits an edge to count it, it drops the first half, counter and all.

        The new block is then an orphan, placed right after the edge's source.
        """
        lost = []
        for orphan in sorted(self.orphans):
            source = max(block for block in range(orphan) if block not in self.orphans)
            if (source, EXIT) not in (arc[:2] for arc in self.arcs):
                lost.append((source, orphan))
        return lost

    def solve(self, counts: list[Optional[int]], totals: dict[int, int], may_be_negative: bool) -> dict[int, int]:
        """The counts are those of the arcs, then of the lost arcs, then of the function's calls."""
        totals = dict.fromkeys(self.orphans - {target for _, target in self.lost_arcs}, 0) | totals
        balance([*(arc[:2] for arc in self.arcs), *self.lost_arcs, (EXIT, ENTRY)], counts, totals, may_be_negative)
        return totals

    def arc_counts(self, text: str, lost: Sequence[Optional[int]]) -> list[Optional[int]]:
        values = iter(self.counters(text))
        return [*(next(values) if counted else None for _, _, counted in self.arcs), *lost, None]

    @cached_property
    def unsure_blocks(self) -> set[int]:
        """The blocks whose counts depend on how often a lost arc was taken."""
        trials = (self.arc_counts('', [int(arc == taken) for arc in self.lost_arcs]) for taken in self.lost_arcs)
        return {block for trial in trials for block, count in self.solve(trial, {}, True).items() if count}

    @cache
    def block_counts(self, text: str) -> Optional[dict[int, int]]:
        """None if the counters do not add up, as when a task was switched inside the function.

        A block is missing if a lost arc leaves its count open.
        """
        counts = self.arc_counts(text, [0] * len(self.lost_arcs))
        totals = self.solve(counts, {}, True)
        if self.lost_arcs:
            counts = self.arc_counts(text, [None] * len(self.lost_arcs))
            totals = self.solve(counts, {block: totals[block] for block in totals.keys() - self.unsure_blocks}, False)
        return None if any((count or 0) < 0 for count in counts) else totals


@dataclass(frozen=True)
class Activity:
    """What one function did during one system call: its counters in each object file."""
    copies: tuple[tuple[Notes, str], ...]

    def has_code(self, lines: range) -> bool:
        return any(line in notes.blocks_of_line for notes, _ in self.copies for line in lines)

    def count(self, lines: range) -> Optional[int]:
        """How often the code on these lines began to run. Blocks are numbered in the order of the source."""
        counts = []
        for notes, text in self.copies:
            if blocks := [block for line in lines for block in notes.blocks_of_line.get(line, ())]:
                counts.append((notes.block_counts(text) or {}).get(min(blocks)))
        return None if None in counts or not counts else sum(count or 0 for count in counts)

    @property
    def adds_up(self) -> bool:
        return all(notes.block_counts(text) is not None for notes, text in self.copies)

    @cached_property
    def lines(self) -> set[int]:
        """The lines that ran, and the few that may have."""
        return {line for notes, text in self.copies for line, blocks in notes.blocks_of_line.items()
                if any((notes.block_counts(text) or {}).get(block) != 0 for block in blocks)}


class Build:
    """The twin's build tree."""

    def __init__(self, tree: Path) -> None:
        self.tree = tree

    @cache
    def source(self, file: str) -> list[str]:
        return (self.tree / file).read_text(errors='replace').split('\n')

    def notes_file(self, data_file: str) -> Path:
        return (self.tree / 'objects' / data_file).with_suffix('.gcno')

    @cache
    def notes(self, data_file: str) -> dict[int, Notes]:
        data = self.notes_file(data_file).read_bytes()
        if data[:8] != b'oncg*804':
            raise ValueError(f'{self.notes_file(data_file)} is not in the format of gcov 4.8')
        functions: dict[int, Notes] = {}
        offset = 12
        while offset < len(data):
            tag, words = struct.unpack_from('<II', data, offset)
            body = data[offset + 8:offset + 8 + 4 * words]
            offset += 8 + 4 * words
            if tag == FUNCTION:
                name, end = string_at(body, 12)
                path, end = string_at(body, end)
                current = Notes(name, self.relative(path), struct.unpack_from('<I', body, end)[0], body[:12])
                functions[struct.unpack_from('<I', body)[0]] = current
            elif tag in (ARCS, LINES):
                current.records.append((tag, body))
        return functions

    @cache
    def relative(self, path: str) -> str:
        return os.path.relpath(self.tree / 'objects' / path, self.tree)

    @cache
    def functions_in(self, row: str) -> list[tuple[Notes, str]]:
        """Reads one line of /proc/twin."""
        data_file, *functions = row.split()
        notes = self.notes(data_file)
        return [(notes[int(number)], text) for number, text in (function.split(':') for function in functions)]


@dataclass
class Call:
    """One run of one case. The result is None if the case did not get as far as its call."""
    case: str
    result: Optional[int]
    rows: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.result is not None and -4096 < self.result < 0

    @property
    def succeeded(self) -> bool:
        return self.result is not None and not self.failed


def read_calls(path: Path) -> Iterator[Call]:
    """Reads the output of `failures run`, with or without --twin."""
    call = None
    shared: dict[str, str] = {}
    with path.open(errors='replace') as lines:
        for line in lines:
            if '\t' in line:
                if call:
                    yield call
                case, result = line.rstrip('\n').split('\t')[:2]
                call = Call(case, int(result) if result.lstrip('-').isdigit() else None)
            elif call and '.gcda ' in line:
                call.rows.append(shared.setdefault(line, line))
    if call:
        yield call
