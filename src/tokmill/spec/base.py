"""What the component specs share."""

from typing import Literal

import msgspec

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
PrependScheme = Literal["always", "first", "never"]


class Spec(msgspec.Struct, frozen=True, tag_field="type", tag=True):
    """A component's settings. The class's name is the file's `type`."""


class Pattern(msgspec.Struct, frozen=True, omit_defaults=True):
    """Either a literal or an Oniguruma pattern."""

    string: str | None = msgspec.field(default=None, name="String")
    regex: str | None = msgspec.field(default=None, name="Regex")
