"""Makes the expected line counts of kernel functions, for a fixed list of cases. llvm-cov does the counting.

usage: cover.py cases RUNS ANSWERS             prints the list of cases
       cover.py shortlist TREE RUNS            prints the functions whose calls to count on Debian's kernel
       cover.py write TREE RUNS ANSWERS        writes cover.jsonl
"""
from __future__ import annotations

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from answers import REAL_KERNELS, calls_by_seed
from counts import ENTRY, FUNCTION, Build, Notes, read_calls

CASES_OF_EACH_KIND, FUNCTIONS, FEWEST_LINES = 250, 220, 6
COUNTERS = 0x01a10000
FOLDERS = re.compile(r'(fs|kernel|mm|net|ipc)/.*\.c')
DEPENDS_ON_CONFIGURATION = re.compile(r'#\s*if|IS_ENABLED|static_branch|static_key')
DEPENDS_ON_STATE = re.compile(r'kernel/(sched/(?!syscalls)|rcu|locking|trace|irq)|fs/ext4/(?!ioctl)|fs/(dcache|buffer)'
                              r'|mm/(slub|page_alloc|percpu|vmalloc|memory|filemap|gup)\.c')


class Counted(NamedTuple):
    data_file: str
    counters: tuple[int, ...]


def hash_of(name: str) -> int:
    return zlib.crc32(name.encode())


def cases(runs: Path, folder: Path) -> list[str]:
    """The failing cases are from the working set, so the list tells nothing of the other two."""
    failing = [json.loads(line)['case'] for line in (folder / 'working.jsonl').read_text().splitlines()]
    real = [calls_by_seed(runs / f'{kernel}-valid') for kernel in REAL_KERNELS]
    valid = [call.case for seed, call in calls_by_seed(runs / 'valid').items()
             if all(seed in calls and calls[seed].succeeded for calls in real)]
    return [f'{case}\t{kind}' for kind, names in (('valid', valid), ('failing', failing))
            for case in sorted(sorted(names, key=hash_of)[:CASES_OF_EACH_KIND])]


def totals(build: Build, path: Path) -> dict[Notes, Counted]:
    found: dict[Notes, Counted] = {}
    for row in (row for call in read_calls(path) for row in call.rows):
        for notes, text in build.functions_in(row):
            if FOLDERS.fullmatch(notes.file):
                before = found[notes].counters if notes in found else notes.counters('')
                found[notes] = Counted(row.split()[0], tuple(map(sum, zip(before, notes.counters(text)))))
    return found


def calls(notes: Notes, counted: Counted) -> int:
    text = ','.join(f'{index}={count}' for index, count in enumerate(counted.counters))
    return (notes.block_counts(text) or {}).get(ENTRY, 0)


def steady(build: Build, runs: Path) -> dict[Notes, Counted]:
    """The functions that check arguments, and that ran the same way twice."""
    first, second = totals(build, runs / 'cover-first'), totals(build, runs / 'cover-second')
    symbols = Counter(line.split()[-1] for line in (runs / 'symbols').read_text().splitlines())
    found = {}
    for notes, counted in first.items():
        if second.get(notes) != counted or symbols[notes.name] != 1 or len(notes.blocks_of_line) < FEWEST_LINES:
            continue
        # llvm-cov does not know of the arcs that clang lost, and would count them as never taken.
        if notes.lost_arcs:
            continue
        text = '\n'.join(build.source(notes.file)[notes.line - 1:max(notes.blocks_of_line)])
        is_portable = not DEPENDS_ON_CONFIGURATION.search(text) and not DEPENDS_ON_STATE.match(notes.file)
        if is_portable and re.search(r'-E[A-Z]|IS_ERR|\((err|error|ret|retval)\b', text) and calls(notes, counted):
            found[notes] = counted
    return found


def line_counts(build: Build, notes: Notes, counted: Counted) -> dict[str, int]:
    notes_file = build.notes_file(counted.data_file)
    size = len(counted.counters)
    data = b'adcg' + notes_file.read_bytes()[4:12] + struct.pack('<II', FUNCTION, 3) + notes.identity
    data += struct.pack(f'<II{size}Q', COUNTERS, 2 * size, *counted.counters) + bytes(8)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(notes_file, f'{folder}/object.gcno')
        Path(folder, 'object.gcda').write_bytes(data)
        report = subprocess.run(['llvm-cov-19', 'gcov', '--stdout', f'{folder}/object.gcda'], check=True,
                                cwd=build.tree / 'objects', stdout=subprocess.PIPE, text=True, errors='replace').stdout
    lines, file = {}, ''
    for count, line, text in re.findall(r'^ *([-#\d]+): *(\d+):(.*)', report, re.M):
        if line == '0' and text.startswith('Source:'):
            file = build.relative(text.removeprefix('Source:'))
        elif file == notes.file and count != '-' and int(line) in notes.blocks_of_line:
            lines[line] = int(count) if count.isdigit() else 0
    return lines


def write(build: Build, runs: Path, folder: Path) -> None:
    marked, whole = steady(build, runs), totals(build, runs / 'cover-whole')
    on_debian = Counter(re.findall(r': (\w+) <-', (runs / 'cover-trace').read_text()))
    alike = [notes for notes in marked if notes in whole and on_debian[notes.name] == calls(notes, whole[notes])]
    alike.sort(key=lambda notes: (whole[notes] != marked[notes], hash_of(notes.name)))
    with (folder / 'cover.jsonl').open('w') as output:
        for notes in sorted(alike[:FUNCTIONS], key=lambda notes: (notes.file, notes.line)):
            record = {'function': notes.name, 'file': notes.file, 'only_marked': whole[notes] == marked[notes],
                      'lines': line_counts(build, notes, marked[notes])}
            print(json.dumps(record, separators=(',', ':')), file=output)
    print(f'{len(marked)} functions ran the same way twice, and Debian\'s kernel called {len(alike)} of them as often.')


def main(arguments: list[str]) -> None:
    paths = [Path(argument) for argument in arguments[1:]]
    if arguments[:1] == ['cases'] and len(paths) == 2:
        print(*cases(*paths), sep='\n')
    elif arguments[:1] == ['shortlist'] and len(paths) == 2:
        print(*(notes.name for notes in steady(Build(paths[0]), paths[1])), sep='\n')
    elif arguments[:1] == ['write'] and len(paths) == 3:
        write(Build(paths[0]), *paths[1:])
    else:
        sys.exit(__doc__)


if __name__ == '__main__':
    main(sys.argv[1:])
