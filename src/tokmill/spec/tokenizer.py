"""The spec of a whole tokenizer."""

import msgspec

from tokmill.spec.added_tokens import AddedToken
from tokmill.spec.decoders import Decoder
from tokmill.spec.models import Model
from tokmill.spec.normalizers import Normalizer
from tokmill.spec.options import Padding, Truncation
from tokmill.spec.pre_tokenizers import PreTokenizer
from tokmill.spec.processors import PostProcessor


class Tokenizer(msgspec.Struct, frozen=True):
    model: Model
    added_tokens: tuple[AddedToken, ...] = ()
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None
    truncation: Truncation | None = None
    padding: Padding | None = None
