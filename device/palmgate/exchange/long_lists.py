"""Cutting a long list out of JSON text. pydantic needs five times a text's size to parse it, so pieces need less."""

import re
from collections.abc import Iterator
from itertools import pairwise

_PLAIN = rb'[^{}"]*+'
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_FLAT_OBJECT = rb"\{%b(?:%b%b)*+\}" % (_PLAIN, _STRING, _PLAIN)
_OBJECT = rb"\{%b(?:(?:%b|%b)%b)*+\}" % (_PLAIN, _STRING, _FLAT_OBJECT, _PLAIN)
_BATCH = re.compile(rb"(?:%b,(?=\{)){1,200}+" % _OBJECT)


def cut_out_objects(text: bytes, key: str) -> tuple[Iterator[bytes], bytes]:
    """The leading objects of the first list under this key, as short JSON lists, and the text without them.

    The last object always stays. So do all from the first that nests objects three deep, or follows white space.
    """
    opening = f'"{key}":['.encode()
    if (found := text.find(opening)) < 0:
        return iter(()), text
    ends = [found + len(opening)]
    while batch := _BATCH.match(text, ends[-1]):
        ends.append(batch.end())
    batches = (b"[%b]" % text[start : end - 1] for start, end in pairwise(ends))
    return batches, text[: ends[0]] + text[ends[-1] :]
