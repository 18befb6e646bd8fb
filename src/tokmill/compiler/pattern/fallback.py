"""Runs a pattern in Oniguruma itself, for what the automaton cannot express."""

import re
from collections.abc import Callable

from tokmill._extras import import_extra
from tokmill.errors import ConfigError, InputError


def compile_fallback(pattern: str) -> Callable[[bytes], list[tuple[int, int]]]:
    """A function from valid UTF-8 to the byte spans of successive matches, safe across threads."""
    # The package's own search takes a str and encodes all of it again for every match.
    # It has no wheel for Linux on Arm, so it is not installed there unasked.
    import_extra("onigurumacffi", f"the pattern {pattern[:80]!r}")
    from _onigurumacffi import ffi, lib
    from onigurumacffi import OnigError, _err, compile

    try:
        compiled = compile(_spell_out_idle_escapes(pattern))
    except (OnigError, UnicodeError) as error:
        raise ConfigError(f"the pattern {pattern!r} is not valid: {error}") from None

    def find_all(text: bytes) -> list[tuple[int, int]]:
        region = ffi.gc(lib.onig_region_new(), lib.onigcffi_region_free)
        spans: list[tuple[int, int]] = []
        position = 0
        while position <= len(text):
            status = lib.onigcffi_search(
                compiled._regex_t, text, len(text), position, region, lib.ONIG_OPTION_NONE
            )
            if status == lib.ONIG_MISMATCH:
                break
            if status < 0:
                raise InputError(
                    f"the pattern {pattern!r} gave up on the text after byte {position} "
                    f"({_err(status)}); simplify the pattern or split the text"
                )
            start, end = region.beg[0], region.end[0]
            if spans and spans[-1][1] == end and (start == end or end == position):
                # An empty match does not count where the previous match ended.
                position = _next_character(text, position)
            else:
                spans.append((start, end))
                position = end
        return spans

    return find_all


def _spell_out_idle_escapes(pattern: str) -> str:
    """The reference's Oniguruma reads \\pL and a final \\x or \\u as letters; later ones do not."""
    return re.sub(
        r"\\(?:([pP](?!\{)|[xu]\Z)|.)",
        lambda escape: f"\\x{{{ord(escape[1]):x}}}" if escape[1] else escape[0],
        pattern,
    )


def _next_character(text: bytes, position: int) -> int:
    position += 1
    while position < len(text) and text[position] & 0xC0 == 0x80:
        position += 1
    return position
