"""The fuzzers. A finding is a crash, a hang, a failed comparison or an error that is not ours."""

from tokmill import TokenizerError

REFUSALS = (TokenizerError, MemoryError)
