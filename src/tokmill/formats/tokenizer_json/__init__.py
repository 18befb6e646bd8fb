"""The tokenizer.json format, layout 1.0."""

from tokmill.formats.tokenizer_json.components import Kind
from tokmill.formats.tokenizer_json.reader import parse, parse_component
from tokmill.formats.tokenizer_json.writer import dump, dump_component

__all__ = ["Kind", "dump", "dump_component", "parse", "parse_component"]
