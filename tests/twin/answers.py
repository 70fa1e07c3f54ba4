"""Turns the runs that scripts/twin-answers made into the three sets of expected answers.

usage: answers.py shortlist TREE RUNS          prints the cases to try on the real kernels
       answers.py write TREE RUNS ANSWERS      writes the sets, and the counts in their README
"""
from __future__ import annotations

import json
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple, Optional, Union

from counts import Build, Call, read_calls
from oracle import Answer, Oracle

SETS = ('working', 'held-out', 'sealed')
REAL_KERNELS = ('6.12-amd64', '6.12-clang-amd64')
CASES_FOR_STATEMENT = 5
COUNTS_HEADING = '## Counts\n'


class Case(NamedTuple):
    name: str
    system_call: str
    errno: int
    answer: Answer


def calls_by_case(path: Path) -> dict[str, Call]:
    return {call.case: call for call in read_calls(path)}


def seed_of(case: str) -> str:
    return case.split('/')[0]


def calls_by_seed(path: Path) -> dict[str, Call]:
    return {seed_of(call.case): call for call in read_calls(path)}


def judge(oracle: Oracle, first: Call, second: Optional[Call], valid: Optional[Call]) -> Union[Answer, str]:
    if not valid or not valid.succeeded:
        return 'the sibling does not succeed'
    if not second or second.result != first.result:
        return 'the two runs disagree'
    one, other = oracle.answer(first, valid), oracle.answer(second, valid)
    if isinstance(one, str) or isinstance(other, str):
        return one if one == other else 'the two runs disagree'
    if one._replace(ran=other.ran) != other:
        return 'the two runs disagree'
    return one._replace(ran=one.ran | other.ran)


def spread(cases: list[Case]) -> list[Case]:
    """A few of these cases, from as many system calls as there are."""
    seen: Counter[str] = Counter()
    rank = {}
    for case in cases:
        rank[case.name] = seen[case.system_call]
        seen[case.system_call] += 1
    return sorted(cases, key=lambda case: (rank[case.name], zlib.crc32(case.name.encode())))[:CASES_FOR_STATEMENT]


def shortlist(tree: Path, runs: Path) -> tuple[list[list[Case]], Counter[str]]:
    """The cases of each statement, and what became of all cases."""
    oracle = Oracle(Build(tree))
    system_calls = dict(line.split('\t') for line in (runs / 'cases').read_text().splitlines())
    second, valid = calls_by_case(runs / 'second'), calls_by_seed(runs / 'valid')
    statements = defaultdict(list)
    tally: Counter[str] = Counter()
    for call in read_calls(runs / 'first'):
        tally['Cases'] += 1
        if call.result is None or not call.failed:
            continue
        tally['Cases whose call fails'] += 1
        answer = judge(oracle, call, second.get(call.case), valid.get(seed_of(call.case)))
        if isinstance(answer, str):
            tally[f'Cases set aside: {answer}'] += 1
        else:
            tally['Cases with an answer'] += 1
            case = Case(call.case, system_calls[call.case], call.result, answer)
            statements[answer.file, answer.reason.made_at.line].append(case)
    return [spread(cases) for _, cases in sorted(statements.items())], tally


def as_json(case: Case) -> str:
    answer, reason = case.answer, case.answer.reason
    return json.dumps({
        'case': case.name, 'system_call': case.system_call, 'errno': case.errno, 'function': answer.function,
        'file': answer.file, 'made_at': reason.made_at._asdict(), 'decided': reason.decided._asdict(),
        'because': [condition._asdict() for condition in reason.because], 'ran': sorted(answer.ran),
    }, separators=(',', ':'))


def choose(statements: list[list[Case]], runs: Path) -> list[Case]:
    """For each statement, one case that ends the same way on the real kernels, from a system call that has few."""
    real = [(calls_by_case(runs / kernel), calls_by_seed(runs / f'{kernel}-valid')) for kernel in REAL_KERNELS]
    chosen = []
    uses: Counter[str] = Counter()
    for cases in sorted(statements, key=len):
        alike = [case for case in cases if all(
            failing[case.name].result == case.errno and valid[seed_of(case.name)].succeeded for failing, valid in real)]
        if alike:
            chosen.append(min(alike, key=lambda case: uses[case.system_call]))
            uses[chosen[-1].system_call] += 1
    return sorted(chosen, key=lambda case: (case.answer.file, case.answer.reason.made_at.line))


def write(tree: Path, runs: Path, folder: Path) -> None:
    statements, tally = shortlist(tree, runs)
    chosen = choose(statements, runs)
    sets = {name: [case for case in chosen if zlib.crc32(case.answer.function.encode()) % len(SETS) == number]
            for number, name in enumerate(SETS)}
    for name, cases in sets.items():
        (folder / f'{name}.jsonl').write_text(''.join(as_json(case) + '\n' for case in cases))

    release = (tree / 'objects/include/config/kernel.release').read_text().strip()
    rows = [f'Line numbers are those of Debian\'s source of Linux {release}.', '',
            '| Set | Statements | Functions | System calls |', '|---|--:|--:|--:|']
    for name, cases in {**sets, 'all': chosen}.items():
        rows.append(f'| {name} | {len(cases)} | {len({case.answer.function for case in cases})} '
                    f'| {len({case.system_call for case in cases})} |')
    rows += ['', '| What | Count |', '|---|--:|', *(f'| {what} | {count} |' for what, count in tally.most_common()),
             f'| Statements set aside: a real kernel gives another result | {len(statements) - len(chosen)} |']
    readme = folder / 'README.md'
    readme.write_text('\n'.join([readme.read_text().split(COUNTS_HEADING)[0] + COUNTS_HEADING, *rows, '']))
    print(*rows, sep='\n')


def main(arguments: list[str]) -> None:
    paths = [Path(argument) for argument in arguments[1:]]
    if arguments[:1] == ['shortlist'] and len(paths) == 2:
        print(*(case.name for cases in shortlist(*paths)[0] for case in cases), sep='\n')
    elif arguments[:1] == ['write'] and len(paths) == 3:
        write(*paths)
    else:
        sys.exit(__doc__)


if __name__ == '__main__':
    main(sys.argv[1:])
