"""What every step has."""

from abc import ABC, abstractmethod

from tokmill import _kernel
from tokmill.compiler.cuts.rule import Rule


class Step(ABC):
    stage: _kernel.Stage
    start_sensitive = False
    makes_words = False
    introduces = ""  # Characters that it puts into any text, whatever its script.

    def untouched(self, is_first: bool) -> int:
        """ASCII characters that the step keeps as they are, and between which it always passes."""
        return 0

    @abstractmethod
    def rule_before(self, after: Rule) -> Rule:
        """The safe cuts of the text that enters, given those of the text that leaves."""
