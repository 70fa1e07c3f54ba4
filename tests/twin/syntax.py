"""The statements of one C function, as a flow graph. Macros are not expanded, and expressions stay as tokens."""
from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Collection, Iterator, NamedTuple, Optional, Sequence

TOKEN = re.compile(r'''(?P<comment>/\*.*?\*/|//[^\n]*)|(?P<directive>\#(?:\\\n|/\*.*?\*/|[^\n])*)
    |"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|->|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%&|^=!<>]=|\S''', re.S | re.X)
LOOP_MACRO = re.compile(r'for_?each|^do_each|^for_')
JUMPS = ('return', 'goto', 'break', 'continue')
Words = tuple[str, ...]


class Unreadable(Exception):
    pass


class Token(NamedTuple):
    text: str
    line: int
    is_spaced: bool


def spelling(tokens: Sequence[Token]) -> str:
    return ''.join(' ' * token.is_spaced + token.text for token in tokens).strip()


def tokens_from(source: list[str], first_line: int) -> Iterator[Token]:
    last_line = next((index for index in range(first_line, len(source)) if source[index].rstrip() == '}'), len(source))
    text = '\n'.join(source[first_line - 1:last_line + 1])
    line, start, end = first_line, 0, 0
    for match in TOKEN.finditer(text):
        line += text.count('\n', start, match.start())
        start = match.start()
        if not match['comment']:
            yield Token(match[0], line, start > end)
            end = match.end()


def compiled(tokens: Iterator[Token], code_lines: Collection[int]) -> list[Token]:
    """Of the arms of each #if, keeps the one for which the compiler made code."""
    groups: list[list[list[Token]]] = [[[]]]
    for token in tokens:
        directive = token.text[1:].strip() if token.text[0] == '#' else None
        if directive is None:
            groups[-1][-1].append(token)
        elif directive.startswith('if'):
            groups.append([[]])
        elif directive.startswith('el') and len(groups) > 1:
            groups[-1].append([])
        elif directive.startswith('endif') and len(groups) > 1:
            arms = groups.pop()
            otherwise = arms[-1] if len(arms) > 1 else []
            groups[-1][-1] += next((arm for arm in arms if any(each.line in code_lines for each in arm)), otherwise)
    return [token for group in groups for token in group[0]]


@dataclass(eq=False)
class Node:
    """A statement, or the head of one: `plain`, a jump, `if`, `switch`, `loop`, `do`, or a `mark` that has no code.

    The first target of an `if` or a loop is where it goes when its condition holds.
    """
    kind: str
    tokens: list[Token] = field(default_factory=list)
    guards: tuple[Node, ...] = ()
    targets: list[Node] = field(default_factory=list)
    shares_line: bool = False

    def __post_init__(self) -> None:
        self.words: Words = tuple(token.text for token in self.tokens)


class Function:
    def __init__(self, source: list[str], first_line: int, code_lines: Collection[int]) -> None:
        self.tokens = compiled(tokens_from(source, first_line), code_lines)
        self.nodes: list[Node] = []
        self.labels: dict[str, Node] = {}
        self.guards: tuple[Node, ...] = ()
        self.breaks: list[Node] = []
        self.continues: list[Node] = []
        self.switches: list[Node] = []
        self.defaults: set[Node] = set()
        self.last_line = 0
        # A closing brace has code too, so the count of `} else if` is not the test's alone.
        self.brace_lines: set[int] = set()
        self.exit = self.add('mark')
        self.entry = self.add('mark')
        try:
            self.position = [token.text for token in self.tokens].index('{')
            self.statement(self.entry).targets.append(self.exit)
        except (IndexError, ValueError) as error:
            raise Unreadable from error
        if not any(line > first_line for line in code_lines) or max(code_lines) > self.tokens[self.position - 1].line:
            raise Unreadable
        live = reachable([self.entry, *self.labels.values()])
        self.nodes = [node for node in self.nodes if node in live]

    def add(self, kind: str, tokens: Sequence[Token] = (), after: Optional[Node] = None) -> Node:
        node = Node(kind, list(tokens), self.guards)
        if tokens:
            node.shares_line = tokens[0].line == self.last_line or tokens[0].line in self.brace_lines
            self.last_line = tokens[-1].line
        if after:
            after.targets.append(node)
        self.nodes.append(node)
        return node

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead].text

    def take(self, last: str) -> list[Token]:
        """Takes tokens up to the first `last` that is outside all brackets."""
        start, depth = self.position, 0
        while True:
            word = self.peek()
            self.position += 1
            depth += (word in ('(', '[', '{')) - (word in (')', ']', '}'))
            if depth < 0:
                raise Unreadable
            if word == last and depth == 0:
                return self.tokens[start:self.position]

    def label(self, name: str) -> Node:
        if name not in self.labels:
            self.labels[name] = self.add('mark')
        return self.labels[name]

    def arm(self, guard: Optional[Node], start: Node) -> Node:
        outer = self.guards
        self.guards += (guard,) if guard else ()
        end = self.statement(start)
        self.guards = outer
        return end

    def statement(self, before: Node) -> Node:
        """Reads a statement that follows `before`, and returns the node that the next one follows."""
        word = self.peek()
        if word == '{':
            self.position += 1
            while self.peek() != '}':
                before = self.statement(before)
            self.brace_lines.add(self.tokens[self.position].line)
            self.position += 1
            return before
        if word in ('if', 'switch', 'do'):
            return {'if': self.choice, 'switch': self.switch, 'do': self.do_loop}[word](before)
        if word in ('case', 'default') or self.peek(1) == ':':
            return self.labelled(before)
        if word in JUMPS:
            return self.jump(before)
        if self.peek(1) == '(':
            start = self.position
            head = self.take(')')
            if word.startswith('scoped_'):
                return self.scope(head, before)
            if word in ('for', 'while') or self.peek() == '{' or LOOP_MACRO.search(word):
                return self.loop(head, before)
            self.position = start
        return self.add('plain', self.take(';'), before)

    def choice(self, before: Node) -> Node:
        test = self.add('if', self.take(')'), before)
        ends = [self.arm(test, self.add('mark', after=test)), self.add('mark', after=test)]
        if self.peek() == 'else':
            self.position += 1
            ends[1] = self.arm(test, ends[1])
        join = self.add('mark', after=ends[0])
        ends[1].targets.append(join)
        return join

    def switch(self, before: Node) -> Node:
        test, end = self.add('switch', self.take(')'), before), self.add('mark')
        self.switches.append(test)
        self.breaks.append(end)
        self.arm(test, self.add('mark')).targets.append(end)
        self.breaks.pop()
        if self.switches.pop() not in self.defaults:
            self.add('mark', after=test).targets.append(end)
        return end

    def labelled(self, before: Node) -> Node:
        word = self.take(':')[0].text
        if word not in ('case', 'default'):
            mark = self.label(word)
            mark.guards = self.guards
        elif before in self.switches[-1].targets:
            mark = before
        else:
            mark = self.add('mark', after=self.switches[-1])
        if word == 'default':
            self.defaults.add(self.switches[-1])
        if mark is not before:
            before.targets.append(mark)
        return mark if self.peek() == '}' else self.statement(mark)

    def jump(self, before: Node) -> Node:
        node = self.add(self.peek(), self.take(';'), before)
        if node.kind == 'goto':
            node.targets.append(self.label(node.words[1]))
        else:
            targets = {'return': [self.exit], 'break': self.breaks, 'continue': self.continues}
            node.targets.append(targets[node.kind][-1])
        return self.add('mark')

    def body(self, guard: Optional[Node], start: Node, again: Node, end: Node) -> Node:
        self.breaks.append(end)
        self.continues.append(again)
        self.arm(guard, start).targets.append(again)
        self.breaks.pop()
        self.continues.pop()
        return end

    def scope(self, head: list[Token], before: Node) -> Node:
        end = self.add('mark')
        return self.body(None, self.add('plain', head, before), end, end)

    def loop(self, head: list[Token], before: Node) -> Node:
        if re.fullmatch(r'while\((1|true)\)|for\(.*;;.*\)', ''.join(token.text for token in head)):
            top = self.add('mark', after=before)
            return self.body(None, top, top, self.add('mark'))
        test = self.add('loop', head, before)
        start, way_out = self.add('mark', after=test), self.add('mark', after=test)
        return self.body(test, start, test, self.add('mark', after=way_out))

    def do_loop(self, before: Node) -> Node:
        """The test at the bottom does not guard the body, which runs once whatever it says."""
        self.position += 1
        top, bottom, end = self.add('mark', after=before), self.add('mark'), self.add('mark')
        self.body(None, top, bottom, end)
        tail = self.take(';')[:-1]
        if tail[2].text in ('0', 'false', '1', 'true') and len(tail) == 4:
            bottom.targets.append(end if tail[2].text in ('0', 'false') else top)
        else:
            test = self.add('do', tail, bottom)
            for target in top, end:
                self.add('mark', after=test).targets.append(target)
        return end


def reachable(starts: Sequence[Node], barrier: Collection[Node] = ()) -> set[Node]:
    seen: set[Node] = set()
    waiting = list(starts)
    while waiting:
        node = waiting.pop()
        if node not in seen and node not in barrier:
            seen.add(node)
            waiting += node.targets
    return seen
