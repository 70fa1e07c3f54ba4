"""The little that the oracle has to know of expressions: where an error constant goes, and what tests of it say."""
from __future__ import annotations

import re
from functools import cache
from typing import Collection, Iterator, NamedTuple, Optional

from syntax import Node, Words

WRAPPERS = ('ERR_PTR', 'PTR_ERR', 'ERR_CAST', 'IOMEM_ERR_PTR', 'likely', 'unlikely')
ERROR_NAME = re.compile(r'E[A-Z0-9_]{2,}')


class Span(NamedTuple):
    start: int
    end: int


def outermost(words: Words, span: Span, *wanted: str) -> list[int]:
    found, depth = [], 0
    for index in range(*span):
        depth -= words[index] in (')', ']', '}')
        if depth == 0 and words[index] in wanted:
            found.append(index)
        depth += words[index] in ('(', '[', '{')
    return found


def bare(words: Words, span: Span) -> Span:
    """Without the parentheses, casts and macros that leave the value as it is."""
    start, end = span
    opening = start + (start < end and words[start] in WRAPPERS)
    if opening < end and words[opening] == '(':
        closing = outermost(words, Span(opening, end), ')')[0]
        if closing == end - 1:
            return bare(words, Span(opening + 1, closing))
        is_type = words[closing - 1] in ('*', 'int', 'long') or words[closing - 1].endswith('_t')
        if opening == start and is_type:
            return bare(words, Span(closing + 1, end))
    return span


def arms(words: Words, span: Span, tests: tuple[Span, ...] = ()) -> Iterator[tuple[Words, tuple[Span, ...]]]:
    """The values that an expression can have, each with the conditions of the ?: around it."""
    span = bare(words, span)
    marks = outermost(words, span, '?', ':')
    depth = 0
    for mark in marks:
        depth += 1 if words[mark] == '?' else -1
        if depth == 0:
            test = Span(span.start, marks[0])
            yield from arms(words, Span(marks[0] + 1, mark) if mark > marks[0] + 1 else test, tests + (test,))
            yield from arms(words, Span(mark + 1, span.end), tests + (test,))
            return
    yield words[span.start:span.end], tests


def error_name(value: Words) -> Optional[str]:
    return value[1] if len(value) == 2 and value[0] == '-' and ERROR_NAME.fullmatch(value[1]) else None


@cache
def stores(node: Node) -> list[tuple[str, Span]]:
    """What a statement assigns, and where. A return assigns to `return`."""
    words = node.words
    if node.kind == 'return':
        return [('return', Span(1, len(words) - 1))]
    if node.kind != 'plain':
        return []
    found = []
    is_declaration = re.match(r'\w+ (\* )*\w', ' '.join(words)) is not None
    cuts = [-1, *outermost(words, Span(0, len(words) - 1), ','), len(words) - 1]
    for before, end in zip(cuts, cuts[1:]):
        signs = outermost(words, Span(before + 1, end), '=')
        for previous, sign in zip([before, *signs], signs):
            place = words[sign - 1] if is_declaration else ''.join(words[previous + 1:sign])
            found.append((place, Span(signs[-1] + 1, end)))
    return found


def mentions(words: Words, places: Collection[str]) -> bool:
    text = ' '.join(words).replace(' -> ', '->').replace(' . ', '.')
    return any(re.search(rf'(?<![\w.>]){re.escape(place.lstrip("*"))}(?![\w.]|->)', text) for place in places)


@cache
def holders_after(node: Node, holders: frozenset[str]) -> frozenset[str]:
    """The places that may still hold a value after a statement, given those that held it before."""
    words, kept = node.words, set(holders)
    for index, word in enumerate(words[:-1]):
        if word in holders and words[index - 1] not in ('.', '->'):
            is_lent = words[index - 1] == '&' and words[index - 2] in ('(', ',')
            if is_lent or words[index + 1] in ('=', '|=', '+=', '-=', '&=', '++', '--'):
                kept.discard(word)
    for place, span in stores(node):
        values = [value for value, _ in arms(words, span)]
        is_filtered = (place in holders or place == 'return') and any(mentions(value, holders) for value in values)
        if any(''.join(value) in holders for value in values) or (is_filtered and '&' not in words):
            kept.add(place)
        else:
            kept.discard(place)
    return frozenset(kept)


def truth(words: Words, span: Span, holders: Collection[str], names: Collection[str]) -> Optional[bool]:
    """What a condition says when the holders have the error of these names, or None if that does not settle it."""
    span = bare(words, span)
    for operator, settles in ('||', True), ('&&', False):
        for cut in outermost(words, span, operator)[:1]:
            sides = [truth(words, side, holders, names) for side in (Span(span.start, cut), Span(cut + 1, span.end))]
            return settles if settles in sides else None if None in sides else not settles
    if words[span.start] == '!':
        inner = truth(words, Span(span.start + 1, span.end), holders, names)
        return None if inner is None else not inner
    text = ''.join(words[span.start:span.end])
    for place in holders:
        if text in (place, f'{place}<0', f'{place}<=0', f'{place}!=0') or re.fullmatch(
                rf'IS_ERR\w*\({re.escape(place)}\)', text):
            return True
        if text in (f'{place}>0', f'{place}>=0', f'{place}==0'):
            return False
        if match := re.fullmatch(rf'{re.escape(place)}([=!])=-(E[A-Z0-9_]+)', text):
            return (match[2] in names) == (match[1] == '=')
    return None
