"""Derives the expected answer for a failing call from what it ran and what its valid sibling ran.

testdata/failures/answers/README.md has the rules. Wherever the counts allow two readings, the case is set aside.
"""
from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Iterator, NamedTuple, Optional, Sequence, Union

from counts import Activity, Build, Call, Notes, balance
from expressions import Span, arms, error_name, holders_after, mentions, stores, truth
from syntax import JUMPS, Function, Node, Token, Unreadable, Words, reachable, spelling

NO_STATEMENT = 'no statement names the error'
SEVERAL = 'several statements name the error'
SAME_WAY = 'the sibling takes the same way out'
UNDECIDED = 'the deciding condition cannot be determined'
UNREADABLE = 'the statement has a form that the oracle does not read'
UNBALANCED = 'the counts of a function that names the error do not add up'
OTHER_OPTIONS = 'code that the twin was built without tests for the error'
MAX_STEPS = 20000
Holders = frozenset[str]


class Quote(NamedTuple):
    line: int
    last_line: int
    text: str


def quote(tokens: Sequence[Token]) -> Quote:
    return Quote(tokens[0].line, tokens[-1].line, spelling(tokens))


class Reason(NamedTuple):
    made_at: Quote
    decided: Quote
    because: tuple[Quote, ...]


class Answer(NamedTuple):
    function: str
    file: str
    reason: Reason
    ran: frozenset[int]


@cache
def stored_errors(node: Node) -> list[tuple[str, str, tuple[Span, ...]]]:
    """Each error constant that a statement can store: its name, its place, and the conditions of the ?: around it."""
    return [(name, place, tests) for place, span in stores(node) for value, tests in arms(node.words, span)
            if (name := error_name(value))]


class Flow:
    """How often one system call took each edge of a function. None stands for a count that is not known."""

    def __init__(self, function: Function, activity: Activity) -> None:
        edges = [(node, target) for node in function.nodes for target in node.targets]
        numbers = {node: number for number, node in enumerate(function.nodes)}
        totals = {}
        for node in function.nodes:
            if node.tokens and not node.shares_line and node.kind not in ('loop', 'do'):
                lines = range(node.tokens[0].line, node.tokens[-1].line + 1)
                if (count := activity.count(lines)) is not None:
                    totals[numbers[node]] = count
                # These always have code, unless the compiler saw that they cannot run.
                elif (node.kind in ('return', 'goto') or stored_errors(node)) and not activity.has_code(lines):
                    totals[numbers[node]] = 0
        counts: list[Optional[int]] = [None if activity.copies else 0] * len(edges)
        balance([(numbers[source], numbers[target]) for source, target in edges], counts, totals)
        self.edges = dict(zip(edges, counts))
        self.nodes = {node: totals.get(numbers[node]) for node in function.nodes}
        self.sources: dict[Node, list[Node]] = defaultdict(list)
        for source, target in edges:
            self.sources[target].append(source)

    def may_take(self, source: Node, target: Node) -> bool:
        return self.edges[source, target] != 0

    def adds_up(self, node: Node) -> bool:
        """It does not where a macro hides a jump."""
        counts = [self.edges[source, node] for source in self.sources[node]]
        return None in counts or (sum(count or 0 for count in counts) == self.nodes[node]
                                  and all((count or 0) >= 0 for count in counts))


class Step(NamedTuple):
    node: Node
    target: Node
    holders: Holders


def is_returned(holders: Holders) -> bool:
    """An error also reaches the caller through a pointer, or in a field that is named for it."""
    return any(re.fullmatch(r'return|\*\w+|.*[.>]\w*(err|ret|res|status)\w*', place) for place in holders)


def is_error(value: Words, errors: Holders) -> bool:
    """A function such as sk_stream_error is taken to pass an error on."""
    is_passed_on = value[1:2] == ('(',) and 'err' in value[0] and mentions(value, errors)
    return bool(error_name(value)) or ''.join(value) in errors or is_passed_on


def can_succeed(start: Node, errors: Holders) -> bool:
    """Whether the code from here on can return something other than an error constant."""
    seen, waiting = set(), [(start, errors)]
    while waiting:
        node, errors = state = waiting.pop()
        if state in seen:
            continue
        seen.add(state)
        constants = {place for place, span in stores(node)
                     if all(is_error(value, errors) for value, _ in arms(node.words, span))}
        errors = holders_after(node, errors) - {place for place, _ in stores(node)} | constants
        if not node.targets and not is_returned(errors):
            return True
        waiting += [(target, errors) for target in outcomes(node, errors, ())]
    return False


def outcomes(node: Node, holders: Holders, names: Sequence[str]) -> list[Node]:
    if node.kind == 'if' and holders:
        value = truth(node.words, Span(1, len(node.words)), holders, names)
        if value is not None:
            return [node.targets[0 if value else 1]]
    return node.targets


def ends_arm(jump: Node) -> bool:
    return jump.kind == 'break' and jump.guards[-1].kind == 'switch'


def had_choice(step: Step) -> bool:
    return len(step.node.targets) > 1 and any(
        can_succeed(other, step.holders) for other in step.node.targets if other is not step.target)


@dataclass
class Finding:
    """A statement that may have made the error. Counts cannot tell which arm of a ?: it took."""
    outcome: Union[Reason, str]
    is_conditional: bool = False
    is_shared: bool = False


class Comparison:
    """One function, as the failing call and its sibling ran it."""

    def __init__(self, source: list[str], function: Function, failing: Flow, valid: Flow, names: Sequence[str]) -> None:
        self.source, self.function, self.failing, self.valid, self.names = source, function, failing, valid, names

    def findings(self) -> Iterator[Finding]:
        for node in self.function.nodes:
            if self.failing.nodes[node] == 0 or not any(name in node.words for name in self.names):
                continue
            is_shared = self.valid.nodes[node] != 0
            values = [(place, tests) for name, place, tests in stored_errors(node) if name in self.names]
            if len(values) == 1 and self.failing.nodes[node] is not None:
                yield from self.follow(node, *values[0], is_shared)
            elif not is_shared and re.search(rf'(?<![=!]= )- ({"|".join(self.names)})\b', ' '.join(node.words)):
                yield Finding(UNREADABLE)

    def follow(self, node: Node, place: str, tests: tuple[Span, ...], is_shared: bool) -> Iterator[Finding]:
        paths = self.paths(node, frozenset([place]))
        if paths is None:
            yield Finding(UNDECIDED)
        elif paths and tests:
            conditions = [quote(node.tokens[test.start:test.end]) for test in tests]
            because = (*(quote(guard.tokens) for guard in node.guards), *conditions)
            yield Finding(Reason(quote(node.tokens), conditions[-1], because), True, is_shared)
        else:
            readings = {reading for path in paths if (reading := self.read(path, is_shared))}
            if readings:
                yield Finding(readings.pop() if len(readings) == 1 else UNDECIDED)
            elif paths:
                yield Finding(SAME_WAY, is_shared=True)

    def paths(self, start: Node, holders: Holders) -> Optional[list[tuple[Step, ...]]]:
        """The ways out of the function that the counts allow, and on which the value lasts. None if too many."""
        found: list[tuple[Step, ...]] = []
        waiting: list[tuple[Step, ...]] = [(Step(start, start.targets[0], holders),)]
        for _ in range(MAX_STEPS):
            if not waiting:
                return found
            path = waiting.pop()
            node = path[-1].target
            holders = holders_after(node, path[-1].holders)
            if node is self.function.exit and is_returned(holders):
                found.append(path)
            for target in outcomes(node, holders, self.names) if holders and node is not start else ():
                step = Step(node, target, holders)
                if self.failing.may_take(node, target) and (len(node.targets) == 1 or step not in path):
                    waiting.append(path + (step,))
        return None

    def read(self, path: tuple[Step, ...], is_shared: bool) -> Union[Reason, str, None]:
        """The answer if the value left by this path, or None if the sibling went the same way."""
        start = path[0].node
        turns = [index for index, step in enumerate(path) if not self.valid.may_take(step.node, step.target)
                 and not mentions(step.node.words, step.holders) and had_choice(step)]
        if is_shared and (start.kind == 'return' or not turns):
            return None
        following = next((step.node for step in path if step.node.kind in JUMPS or len(step.node.targets) > 1), start)
        if following.kind in JUMPS:
            return UNDECIDED if is_shared else self.explain(start, path[0].holders)
        keepers = self.keepers(path, turns)
        if start.guards and start.guards[-1] not in following.guards and not is_shared:
            return UNDECIDED if keepers else self.explain(start, path[0].holders)
        if keepers:
            jump, turn = keepers[0]
            is_overtaken = turn != turns[-1] and (
                jump.kind in ('break', 'continue') or self.valid.nodes[path[turns[-1]].node] != 0)
            return UNDECIDED if len(keepers) > 1 or is_overtaken else self.explain(jump, path[turn].holders)
        if turns:
            return self.reason(start, path[turns[-1]].node, is_enclosed=False)
        # The value was set under a guard of its own, and the tests after it could change nothing.
        jump = next((step.node for step in path if step.node.kind in JUMPS), start)
        is_kept = start.guards and jump.guards == start.guards and not ends_arm(jump)
        return self.explain(jump if is_kept else start, path[0].holders)

    def keepers(self, path: tuple[Step, ...], turns: list[int]) -> list[tuple[Node, int]]:
        """The jumps that only the failing call took, and that one of these turns alone leads to."""
        found = []
        for turn, end in zip(turns, [*turns[1:], len(path)]):
            test, target, _ = path[turn]
            jump = next((step.node for step in path[turn:end] if step.node.kind in JUMPS), None)
            others = [other for other in test.targets if other is not target]
            if jump and self.valid.nodes[jump] == 0 and (test in jump.guards or jump not in reachable(others, [test])):
                found.append((jump, turn))
        # A break that merely ends an arm keeps a value only for its switch, and gives way to a later jump.
        return [(jump, turn) for jump, turn in found
                if not ends_arm(jump) or (path[turn].node is jump.guards[-1] and jump is found[-1][0])]

    def explain(self, made_at: Node, holders: Holders) -> Union[Reason, str]:
        for guard in reversed(made_at.guards):
            inside = {node for node in self.function.nodes if guard in node.guards}
            outside = set(self.function.nodes) - inside - set(guard.targets)
            if guard.kind == 'switch' and all(made_at in reachable([arm], outside) for arm in guard.targets):
                continue
            jumped_to = [node.targets[0] for node in outside
                         if node.kind == 'goto' and self.failing.nodes[node] and node.targets[0] in inside]
            if made_at in reachable(jumped_to, [guard]) or self.failing.nodes[guard] == 0:
                return UNDECIDED
            return self.reason(made_at, guard, is_enclosed=True)
        tests = self.last_tests(made_at, holders - {'return'} if made_at.kind in JUMPS else frozenset())
        return self.reason(made_at, tests.pop(), is_enclosed=False) if len(tests) == 1 else UNDECIDED

    def last_tests(self, made_at: Node, holders: Holders) -> set[Node]:
        """On each way to the statement, the last test that could have led to success. Empty if a way has none."""
        tests, seen, waiting = set(), {made_at}, [made_at]
        while waiting:
            node = waiting.pop()
            sources = [source for source in self.failing.sources[node] if self.failing.may_take(source, node)]
            if not sources or not self.failing.adds_up(node):
                return set()
            for source in sources:
                if had_choice(Step(source, node, holders)):
                    tests.add(source)
                elif source not in seen:
                    seen.add(source)
                    waiting.append(source)
        return tests

    def reason(self, made_at: Node, decided: Node, is_enclosed: bool) -> Union[Reason, str]:
        made, test = quote(made_at.tokens), quote(decided.tokens)
        if not is_enclosed:
            # Another configuration may have a later test.
            end = made.line if made.line > test.line else self.function.tokens[-1].line
            if any(re.match(r'\s*#\s*if|.*IS_ENABLED', line) for line in self.source[test.line - 1:end]):
                return UNDECIDED
        guards = made_at.guards if decided in made_at.guards else (*made_at.guards, decided)
        return Reason(made, test, tuple(quote(guard.tokens) for guard in guards))


class Oracle:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.error_names: dict[int, tuple[str, ...]] = defaultdict(tuple)
        numbers: dict[str, int] = {}
        for file in 'uapi/asm-generic/errno-base.h', 'uapi/asm-generic/errno.h', 'linux/errno.h':
            for name, value in re.findall(r'#define\s+(E\w+)\s+(\w+)', '\n'.join(build.source(f'include/{file}'))):
                numbers[name] = int(value) if value.isdigit() else numbers[value]
                self.error_names[-numbers[name]] += (name,)

    @cache
    def words_of(self, notes: Notes) -> frozenset[str]:
        lines = self.build.source(notes.file)[notes.line - 1:max(notes.blocks_of_line, default=0) + 2]
        return frozenset(re.findall(r'(?<=-)E[A-Z0-9_]+|(?:get|put)_user\b', ' '.join(lines)))

    @cache
    def copies_naming(self, row: str, names: tuple[str, ...]) -> list[tuple[Notes, str]]:
        return [copy for copy in self.build.functions_in(row) if not self.words_of(copy[0]).isdisjoint(names)]

    def activities(self, call: Call, names: tuple[str, ...]) -> dict[tuple[str, str], Activity]:
        """The functions that ran and have one of these names in their text."""
        copies = defaultdict(list)
        for row in call.rows:
            for notes, text in self.copies_naming(row, names):
                copies[notes.file, notes.name].append((notes, text))
        return {key: Activity(tuple(value)) for key, value in copies.items()}

    @cache
    def findings(self, failing: Activity, valid: Activity, names: tuple[str, ...]) -> list[Finding]:
        notes = failing.copies[0][0]
        source = self.build.source(notes.file)
        if not failing.adds_up or not valid.adds_up:
            return [Finding(UNBALANCED)]
        try:
            function = self.parse(notes)
        except Unreadable:
            is_named = any(f'-{name}' in source[line - 1] for line in failing.lines for name in names)
            return [Finding(UNREADABLE)] if is_named and failing.lines - valid.lines else []
        return list(Comparison(source, function, Flow(function, failing), Flow(function, valid), names).findings())

    @cache
    def parse(self, notes: Notes) -> Function:
        return Function(self.build.source(notes.file), notes.line, notes.blocks_of_line)

    def may_fault_unnamed(self, call: Call, file: str, statement: Quote) -> bool:
        """get_user and put_user make their EFAULT in assembly, where nothing is counted."""
        return any(re.search(r'(get|put)_user\b', self.build.source(key[0])[line - 1])
                   for key, activity in self.activities(call, ('get_user', 'put_user')).items()
                   for line in activity.lines if key[0] != file or not statement.line <= line <= statement.last_line)

    def may_be_made_anew(self, activity: Activity, names: tuple[str, ...]) -> bool:
        """With netfilter, ip_getsockopt passes an ENOPROTOOPT on to code that makes another."""
        notes = activity.copies[0][0]
        lines = self.build.source(notes.file)[notes.line - 1:max(notes.blocks_of_line, default=0)]
        return any(re.search(rf'== -({"|".join(names)})\b', text) and not activity.has_code(range(line, line + 1))
                   for line, text in enumerate(lines, notes.line))

    def answer(self, failing: Call, valid: Call) -> Union[Answer, str]:
        """The answer, or why there is none."""
        names = self.error_names[failing.result or 0]
        ran, siblings = self.activities(failing, names), self.activities(valid, names)
        found = [(key, finding) for key, activity in ran.items()
                 for finding in self.findings(activity, siblings.get(key, Activity(())), names)]
        # What both calls ran counts only when there is nothing else. A ?: can then be the answer, if it is alone.
        found = [each for each in found if not each[1].is_shared] or found
        if len(found) != 1:
            return SEVERAL if found else NO_STATEMENT
        (file, name), finding = found[0]
        if isinstance(finding.outcome, str):
            return finding.outcome
        if any(self.may_be_made_anew(activity, names) for activity in ran.values()):
            return OTHER_OPTIONS
        is_doubtful = finding.is_conditional and 'EFAULT' in names
        if is_doubtful and self.may_fault_unnamed(failing, file, finding.outcome.made_at):
            return SEVERAL
        return Answer(name, file, finding.outcome, frozenset(ran[file, name].lines))
