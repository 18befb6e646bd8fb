"""The Tokenizer: the mutable shell that users hold, over a frozen pipeline that does the work."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, TypeVar

from msgspec.structs import replace

from tokmill._base.arguments import (
    as_list,
    as_size,
    check_iterable,
    checked,
    require_flag,
    require_input,
    require_text,
    warn_ignored,
)
from tokmill._base.files import StrPath, path_name, read_bytes, write_atomic
from tokmill._base.pickles import pickled_by_fields, reduced
from tokmill._base.progress import progress_bar
from tokmill._base.sharing import EDIT_LOCK, EDITS
from tokmill._chat.encoded import EncodedChat
from tokmill._components.added_token import AddedToken, as_specs
from tokmill._components.component import Component, adopt, wrap
from tokmill._components.trainer import trainer_for
from tokmill._components.word_counts import WordCounts
from tokmill._formats.rank_options import RankOptions
from tokmill._formats.sources import located
from tokmill._kernel import LookUps, Texts, adopt_methods, short_cut, total_size
from tokmill._runtime import options
from tokmill._runtime.batch import encode_items, encode_rows
from tokmill._runtime.chunking import Chunk, Chunker
from tokmill._runtime.loading import pipeline_of, pipeline_of_json
from tokmill._runtime.options import Override
from tokmill._runtime.pipeline import Pipeline
from tokmill._runtime.postprocessing.padding import pad, padded_width
from tokmill._runtime.postprocessing.processing import added_count
from tokmill._runtime.rows import Receipt, Row
from tokmill._runtime.texts import as_passage, as_texts, check_text
from tokmill._spec.tokenizer import TokenizerSpec
from tokmill._training.counts import Counts, word_counter
from tokmill.decoders import Decoder
from tokmill.encoding import Encoding, whole_fields
from tokmill.errors import ArgumentTypeError, ConfigError, FormatError, MissingFileError
from tokmill.models import Model
from tokmill.normalizers import Normalizer
from tokmill.pre_tokenizers import PreTokenizer
from tokmill.processors import PostProcessor
from tokmill.trainers import Trainer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Self

__all__ = ["Chunk", "EncodedChat", "FlatIds", "Tokenizer", "load"]

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Input = str | Sequence[str]
_Messages = Sequence[Mapping[str, Any]]
_STAGES: dict[str, type[Component[Any]]] = {
    "model": Model,
    "normalizer": Normalizer,
    "pre_tokenizer": PreTokenizer,
    "post_processor": PostProcessor,
    "decoder": Decoder,
}


@pickled_by_fields
class FlatIds(NamedTuple):
    """Text i has the ids `ids[bounds[i]:bounds[i + 1]]`."""

    ids: NDArray[np.uint32]
    bounds: NDArray[np.int64]


def load(
    source: object = None,
    *,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    subfolder: str | None = None,
    revision: str | None = None,
    token: str | bool | None = None,
) -> Tokenizer:
    """Loads a file, a folder or a Hub repository; without a source, the embedded default.

    A file's content tells its format. A folder or repository brings its config: added tokens, roles
    and chat templates. A tokenizer of tokmill, `tokenizers` or `transformers` is copied. `pattern`
    and `special_tokens` complete a tiktoken file. An encoding's name, like "o200k_base", has both.

    >>> tok = tokmill.load()
    >>> tok.save_pretrained("my-model")
    >>> tokmill.load("my-model").encode("High tide").ids == tok.encode("High tide").ids
    True
    """
    given = RankOptions(pattern and check_text(pattern, "pattern"), special_tokens)
    return Tokenizer(pipeline_of(located(source, subfolder, revision, token), given))


def _stage(name: str, doc: str) -> Any:
    """The property of a stage. Its component is made when it is first asked for."""

    def get(self: Tokenizer) -> object:
        if name in self._components:
            return self._components[name]
        with EDIT_LOCK:
            if name not in self._components:
                spec = self._pipeline.part(name)
                self._components[name] = spec and wrap(_STAGES[name], spec)
            return self._components[name]

    def put(self: Tokenizer, value: object) -> None:
        component = None if value is None and name != "model" else adopt(_STAGES[name], value)
        with EDIT_LOCK:
            self._components[name] = component
            self._edit()

    return property(get, put, doc=doc)


def _in_thread(method: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @functools.wraps(method)
    async def call(self: Tokenizer, /, *arguments: Any, **keywords: Any) -> Any:
        import asyncio

        return await asyncio.to_thread(getattr(self, method.__name__), *arguments, **keywords)

    call.__doc__ = f"`{method.__name__}`, in a thread, so that the event loop goes on."
    return call  # type: ignore[return-value]


def _role(name: str) -> tuple[property, property]:
    def token(self: Tokenizer) -> str | None:
        return self.core.config.roles.get(name)

    def token_id(self: Tokenizer) -> int | None:
        return None if (text := token(self)) is None else self.token_to_id(text)

    return (
        property(token, doc=f"The `{name}` of the model's folder, or None."),
        property(token_id, doc=f"The id of `{name}`, or None."),
    )


def _with_short_cut(encode: Callable[_P, _T]) -> Callable[_P, _T]:
    return functools.update_wrapper(short_cut(encode, Encoding), encode)


@adopt_methods
class Tokenizer(LookUps):
    """Turns text into ids and back. Threads may share one, and edit it while others encode.

    `load` gives a trained one. To build your own, start from a model and set the other stages.

    In every call, `encode_special_tokens`, `truncation` and `padding` override the tokenizer's own
    settings unless they are None. The last two take False, True, a length, or a dict of the
    arguments of `enable_truncation` and `enable_padding`.

    >>> tok = Tokenizer(tokmill.models.WordLevel({"<unk>": 0, "high": 1, "tide": 2}))
    >>> tok.normalizer = tokmill.normalizers.Lowercase()
    >>> tok.pre_tokenizer = tokmill.pre_tokenizers.Whitespace()
    >>> tok.encode("High tide!").ids
    [1, 2, 0]
    """

    model: Model = _stage("model", "Turns each word into tokens.")
    normalizer: Normalizer | None = _stage("normalizer", "Rewrites the text, if it is set.")
    pre_tokenizer: PreTokenizer | None = _stage("pre_tokenizer", "Splits the text into words.")
    post_processor: PostProcessor | None = _stage("post_processor", "Adds tokens round the text.")
    decoder: Decoder | None = _stage("decoder", "Joins tokens into text. None joins with spaces.")

    bos_token, bos_token_id = _role("bos_token")
    eos_token, eos_token_id = _role("eos_token")
    unk_token, unk_token_id = _role("unk_token")
    sep_token, sep_token_id = _role("sep_token")
    pad_token, pad_token_id = _role("pad_token")
    cls_token, cls_token_id = _role("cls_token")
    mask_token, mask_token_id = _role("mask_token")

    def __init__(self, model: Model | Pipeline) -> None:
        # The components that the caller holds, and so may edit.
        self._components: dict[str, Any] = {}
        if not isinstance(model, Pipeline):
            self._components["model"] = adopt(Model, model)
            model = Pipeline(TokenizerSpec(self._components["model"].core))
        self._pipeline, self._edits_seen = model, -1
        self._forget_tables()

    @property
    def core(self) -> Pipeline:
        """For tokmill's own use: the tokenizer as it is now. Later edits never reach the result."""
        if self._edits_seen != EDITS.count:
            self._edit()
        return self._pipeline

    def _edit(self, **changes: Any) -> None:
        with EDIT_LOCK:
            stages = {name: part and part.core for name, part in self._components.items()}
            if (pipeline := self._pipeline.edited(**changes, **stages)) is not self._pipeline:
                self._pipeline = pipeline
                self._forget_tables()
            self._edits_seen = EDITS.count

    # Loading and saving

    @staticmethod
    def from_file(path: StrPath) -> Tokenizer:
        """Reads a tokenizer.json, and nothing beside it."""
        return _from_json(read_bytes(path), path_name(path))

    @staticmethod
    def from_str(json: str) -> Tokenizer:
        """Reads the text of a tokenizer.json."""
        return _from_json(check_text(json, "json").encode(), "<string>")

    @staticmethod
    def from_buffer(buffer: bytes) -> Tokenizer:
        """Reads the bytes of a tokenizer.json."""
        if not isinstance(buffer, bytes | bytearray | memoryview):
            raise ArgumentTypeError(f"buffer must be bytes, not {type(buffer).__name__}")
        return _from_json(bytes(buffer), "<buffer>")

    @staticmethod
    def from_pretrained(
        identifier: str, revision: str = "main", token: str | None = None
    ) -> Tokenizer:
        """Reads the tokenizer.json of a Hub repository. `tokmill.load` reads its config too."""
        from tokmill._formats import hub

        name = check_text(identifier, "identifier")
        try:
            return Tokenizer.from_file(hub.download(name, "tokenizer.json", revision, token))
        except hub.NoSuchEntryError as error:
            raise MissingFileError(f"{error}; tokmill.load reads other formats too") from error

    def to_str(self, pretty: bool = False) -> str:
        """The text of a tokenizer.json."""
        from tokmill._formats import tokenizer_json

        return tokenizer_json.dump(self.core.portable_spec, require_flag(pretty, "pretty"))

    def save(self, path: StrPath, pretty: bool = True) -> None:
        """Writes a tokenizer.json. If that fails, an old file stays whole."""
        from tokmill._formats.pretrained import writing

        writing.warn_of_matching(self.core.config, self.core.match_special, stacklevel=2)
        write_atomic(path, self.to_str(pretty))

    def save_pretrained(self, folder: StrPath) -> None:
        """Writes a folder for `load` and `transformers`, with all that this was loaded with.

        The folder's other files stay, such as a model's weights. It is written whole or not at all.
        """
        from tokmill._formats.pretrained import writing

        pipeline = self.core
        writing.write(folder, pipeline.portable_spec, pipeline.portable_config, needs_json=False)

    # Encoding

    @_with_short_cut
    def encode(
        self,
        sequence: _Input,
        pair: _Input | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        encode_special_tokens: bool | None = None,
        truncation: Override = None,
        padding: Override = None,
    ) -> Encoding:
        """Encodes a text or a pair. With `is_pretokenized`, each is a list of words.

        `add_special_tokens` lets the post-processor add its tokens round the text. With
        `encode_special_tokens`, a special token that the text spells is ordinary text.

        >>> tok = tokmill.load()
        >>> tok.encode("High tide").tokens
        ['[CLS]', 'ĠHigh', 'Ġtide', '[SEP]']
        >>> tok.encode("High", "Low").type_ids
        [0, 0, 0, 1, 1]
        >>> tok.encode("High tide at noon", truncation=4).tokens
        ['[CLS]', 'ĠHigh', 'Ġtide', '[SEP]']
        >>> tok.encode("High", padding=5).attention_mask
        [1, 1, 1, 0, 0]
        """
        # One text a call is common enough to be spelt out, as each Python call shows.
        if (
            type(sequence) is str
            and pair is None
            and is_pretokenized is False
            and encode_special_tokens is None
            and truncation is None
            and padding is None
        ):
            one_text, receipt = self._short_call(add_special_tokens)
            if one_text is not None:
                return one_text.encode(Encoding, receipt, sequence)  # type: ignore[no-any-return]
        is_pretokenized = require_flag(is_pretokenized, "is_pretokenized")
        passages = [as_passage(sequence, is_pretokenized, "sequence")]
        if pair is not None:
            passages.append(as_passage(pair, is_pretokenized, "pair"))
        pipeline = self.core
        chosen = pipeline.options(add_special_tokens, encode_special_tokens, truncation, padding)
        return Encoding(encode_rows(pipeline, chosen, [tuple(passages)])[0])

    def encode_batch(
        self,
        input: Iterable[Any],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        encode_special_tokens: bool | None = None,
        truncation: Override = None,
        padding: Override = None,
    ) -> list[Encoding]:
        """Encodes texts and pairs, in parallel. Padding is to the longest, unless it is fixed.

        >>> batch = tokmill.load().encode_batch(["High tide", ("High", "Low")])
        >>> [len(encoding) for encoding in batch]
        [4, 5]
        """
        pipeline = self.core
        chosen = pipeline.options(add_special_tokens, encode_special_tokens, truncation, padding)
        return encode_items(pipeline, chosen, as_list(input, "input"), is_pretokenized, Encoding)

    def encode_batch_fast(
        self,
        input: Iterable[Any],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        encode_special_tokens: bool | None = None,
        truncation: Override = None,
        padding: Override = None,
    ) -> list[Encoding]:
        """`encode_batch` with blank tokens, offsets and word ids. It is no faster."""
        pipeline = self.core
        chosen = pipeline.options(
            add_special_tokens, encode_special_tokens, truncation, padding, blank=True
        )
        return encode_items(pipeline, chosen, as_list(input, "input"), is_pretokenized, Encoding)

    def encode_ids(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> NDArray[np.uint32]:
        """The ids of a whole text, which is neither truncated nor padded.

        >>> tokmill.load().encode_ids("High tide")
        array([    1, 11037, 19969,     2], dtype=uint32)
        """
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        return call.flat_ids(Texts([check_text(text, "text")]))[0]

    def encode_flat(
        self,
        texts: Iterable[str],
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> FlatIds:
        """The ids of whole texts, end to end. This is the fastest way to encode many.

        >>> ids, bounds = tokmill.load().encode_flat(["High tide", "Low"])
        >>> bounds.tolist()
        [0, 4, 7]
        """
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        return FlatIds(*call.flat_ids(as_texts(texts)))

    def encode_segments(
        self, segments: Iterable[tuple[str, bool]], *, add_special_tokens: bool = True
    ) -> NDArray[np.uint32]:
        """The ids of the text that the `(text, trusted)` segments make together.

        An untrusted segment is plain text: its characters form no control token, nor part of one.

        >>> tok = tokmill.load()
        >>> ids = tok.encode_segments([("[SEP]", True), ("[SEP]", False)], add_special_tokens=False)
        >>> ids.tolist().count(tok.token_to_id("[SEP]"))
        1
        """
        from tokmill._runtime.segments import check_segments, encode_segments

        pipeline = self.core
        given = check_segments(segments, pipeline.control_ids)
        return encode_segments(pipeline, given, add_special_tokens)

    def encode_arrays(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None = None,
        *,
        offsets: bool = False,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
        truncation: Override = None,
        padding: Override = None,
    ) -> dict[str, NDArray[np.int64]]:
        """Padded `input_ids`, `token_type_ids`, `attention_mask` and perhaps `offset_mapping`.

        >>> tokmill.load().encode_arrays(["High tide", "Low"])["attention_mask"].tolist()
        [[1, 1, 1, 1], [1, 1, 1, 0]]
        """
        from tokmill._runtime.arrays import encode_arrays

        columns = [as_texts(texts)] + ([] if pairs is None else [as_texts(pairs, "pairs")])
        keys = ["input_ids", "token_type_ids", "attention_mask"]
        keys += ["offset_mapping"] * require_flag(offsets, "offsets")
        pipeline = self.core
        chosen = pipeline.options(add_special_tokens, encode_special_tokens, truncation, padding)
        return encode_arrays(pipeline.call(chosen, len(columns)), columns, keys)

    def count(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> int:
        """The number of tokens of a whole text.

        >>> tokmill.load().count("High tide", add_special_tokens=False)
        2
        """
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        return call.layout.length(call.plan.count(Texts([check_text(text, "text")])).tolist())

    def count_batch(
        self,
        texts: Iterable[str],
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> NDArray[np.int64]:
        """The number of tokens of each whole text, counted in parallel."""
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        return call.plan.count(as_texts(texts)) * call.layout.copies + call.layout.inserted

    def encode_stream(
        self,
        chunks: Iterable[str | bytes],
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> Iterator[NDArray[np.uint32]]:
        """The ids of one text that arrives in chunks, which may break anywhere.

        >>> tok = tokmill.load()
        >>> ids = [id for part in tok.encode_stream(["High ti", "de"]) for id in part]
        >>> ids == tok.encode("High tide").ids
        True
        """
        from tokmill._runtime.stream import encode_stream

        check_iterable(chunks, "chunks")
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        return encode_stream(call, chunks)

    def fit(
        self,
        text: str,
        max_tokens: int,
        *,
        keep: Literal["start", "end"] = "start",
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> str:
        """The longest start, or end, of `text` that encodes to at most `max_tokens`.

        It is cut between graphemes, and no such cut up to 128 characters further would fit. Little
        more of the text is read than is kept.

        >>> tok = tokmill.load()
        >>> tok.fit("High tide at noon", 4)
        'High tide'
        >>> tok.fit("High tide at noon", 2, keep="end", add_special_tokens=False)
        ' at noon'
        """
        from tokmill._runtime.fitting import fit

        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        from_end = checked(keep, Literal["start", "end"], "keep") == "end"
        return fit(call, check_text(text, "text"), as_size(max_tokens, "max_tokens", 48), from_end)

    def chunk(
        self,
        text: str,
        max_tokens: int,
        *,
        overlap: int = 0,
        separators: Iterable[str | re.Pattern[str]] | None = None,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> list[Chunk]:
        """Spans that cover `text` and each encode to at most `max_tokens`.

        They start and end at paragraphs, sentences, lines or words where they can, and repeat up to
        `overlap` tokens of the span before. A Markdown heading stays with its section, and a code
        fence whole. `separators` replaces these rules with your own boundaries, the best first.

        >>> tok = tokmill.load()
        >>> [chunk.text for chunk in tok.chunk("High tide. Low tide.", 6)]
        ['High tide.', ' Low tide.']
        >>> [chunk.text for chunk in tok.chunk("High; low tide", 5, separators=[";"])]
        ['High;', ' low tide']
        """
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        chunker = Chunker(call, max_tokens, overlap, separators)
        return chunker.split([require_input(text, "text")], "text")[0]

    def chunk_batch(
        self,
        texts: Iterable[str],
        max_tokens: int,
        *,
        overlap: int = 0,
        separators: Iterable[str | re.Pattern[str]] | None = None,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> list[list[Chunk]]:
        """What `chunk` gives for each text. The texts are encoded in parallel.

        >>> [len(chunks) for chunks in tokmill.load().chunk_batch(["High tide. Low tide.", ""], 6)]
        [2, 0]
        """
        call = self.core.whole_text_call(add_special_tokens, encode_special_tokens)
        given = [require_input(t, f"texts[{i}]") for i, t in enumerate(as_list(texts, "texts"))]
        return Chunker(call, max_tokens, overlap, separators).split(given, "texts[{}]")

    def render_chat(
        self,
        messages: _Messages,
        *,
        tools: Sequence[Mapping[str, Any]] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        template: str | None = None,
        **variables: Any,
    ) -> str:
        """The text that the chat template makes of `messages`.

        `template` is a template's name or its Jinja source. Other keywords are its variables. To
        get ids, use `encode_chat`: the text alone no longer shows which markers are forged.

        >>> tok = tokmill.load()
        >>> tok.chat_template = "{% for m in messages %}[CLS]{{ m.content }}[SEP]{% endfor %}"
        >>> tok.render_chat([{"role": "user", "content": "High tide?"}])
        '[CLS]High tide?[SEP]'
        """
        from tokmill._chat.rendering import Renderer

        given = (tools, documents, add_generation_prompt, continue_final_message, template)
        return Renderer(self.core.config, *given, variables).text(messages)

    def encode_chat(
        self,
        messages: _Messages,
        *,
        trusted: bool = False,
        tools: Sequence[Mapping[str, Any]] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        template: str | None = None,
        **variables: Any,
    ) -> EncodedChat:
        """The ids of a chat, and the mask of those that the assistant wrote.

        All that you supply is plain text, which forms no control token, unless `trusted` is true.
        The other options are those of `render_chat`. Nothing is truncated or padded.

        >>> tok = tokmill.load()
        >>> tok.chat_template = "{% for m in messages %}[CLS]{{ m.content }}[SEP]{% endfor %}"
        >>> chat = tok.encode_chat(
        ...     [{"role": "user", "content": "Say [SEP]"}, {"role": "assistant", "content": "No"}]
        ... )
        >>> chat.ids.tolist().count(tok.token_to_id("[SEP]"))
        2
        >>> tok.decode(chat.ids[chat.assistant_mask], skip_special_tokens=False)
        ' No[SEP]'
        """
        from tokmill._chat.encoding import ChatEncoder
        from tokmill._chat.rendering import Renderer

        pipeline = self.core
        given = (tools, documents, add_generation_prompt, continue_final_message, template)
        renderer = Renderer(pipeline.config, *given, variables)
        return ChatEncoder(pipeline, renderer, trusted).encode(messages)

    def encode_chat_batch(
        self,
        chats: Iterable[_Messages],
        *,
        trusted: bool = False,
        tools: Sequence[Mapping[str, Any]] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        template: str | None = None,
        **variables: Any,
    ) -> list[EncodedChat]:
        """`encode_chat` for many chats, whose text is encoded on all cores."""
        from tokmill._chat.encoding import ChatEncoder
        from tokmill._chat.rendering import Renderer

        pipeline = self.core
        given = (tools, documents, add_generation_prompt, continue_final_message, template)
        encoder = ChatEncoder(pipeline, Renderer(pipeline.config, *given, variables), trusted)
        return encoder.encode_batch(as_list(chats, "chats"))

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncates, post-processes and pads encodings that were made without."""
        given, pipeline = whole_fields(encoding, *([] if pair is None else [pair])), self.core
        fields = pipeline.call(pipeline.options(add_special_tokens), len(given)).finish(given)
        if padding := pipeline.outline.padding:
            fields = pad(fields, padded_width(padding, len(fields)), padding)
        return Encoding(Row(fields))

    async_encode = _in_thread(encode)
    async_encode_batch = _in_thread(encode_batch)
    async_encode_batch_fast = _in_thread(encode_batch_fast)

    # Decoding

    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        """The text of some ids. Those beyond the vocabulary are skipped.

        >>> tok = tokmill.load()
        >>> tok.decode(tok.encode("High tide").ids)
        ' High tide'
        """
        pipeline = self._pipeline if self._edits_seen == EDITS.count else self.core
        return pipeline.detokenizer.decode(ids, skip_special_tokens)

    def decode_batch(
        self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True
    ) -> list[str]:
        """The text of each row of ids."""
        return self.core.detokenizer.decode_batch(sequences, skip_special_tokens)

    def decode_bytes(self, ids: Iterable[int], skip_special_tokens: bool = True) -> bytes:
        """Like `decode`, but keeps bytes that are not valid UTF-8."""
        return self.core.detokenizer.decode_bytes(ids, skip_special_tokens)

    def token_bytes(self) -> list[bytes]:
        """What each token adds in the middle of a text, by id, as grammar engines need it.

        A special token has its text, and an id without a token has no bytes.

        >>> tok = tokmill.load()
        >>> tok.token_bytes()[tok.token_to_id("Ġtide")]
        b' tide'
        """
        return self.core.detokenizer.token_bytes()

    async_decode_batch = _in_thread(decode_batch)

    # The vocabulary

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Makes each a token of its own. Returns how many were new, or changed their flags."""
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Like `add_tokens`, and marks each token as special."""
        return self._add(tokens, special=True)

    def _add(self, tokens: object, special: bool) -> int:
        new = as_specs(tokens, special, self.core.added.next_id(self.core.spec.model))
        with EDIT_LOCK:
            added, changes = self.core.added.extended(new, self.core.vocabulary.model)
            self._edit(added=added if changes else None)
        return changes

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        """The id of each token, as a new dict."""
        vocabulary = self.core.vocabulary
        is_whole = require_flag(with_added_tokens, "with_added_tokens")
        return vocabulary.ids() if is_whole else dict(vocabulary.model.ids)

    # `token_to_id`, `id_to_token`, `get_vocab_size`, `num_special_tokens_to_add` and
    # `get_added_tokens_decoder` are the base class's, and answer from what these three give.

    def _tables_for(self, method: str) -> tuple[object, object]:
        """What the base class keeps for a method, until the next edit.

        That is two dicts to search in turn, the answers to False and True, specs and their class,
        or what encodes one text and its receipt. The last two are new, for the calling thread.
        """
        pipeline = self.core
        vocabulary = pipeline.vocabulary
        match method:
            case "encode" | "encode_bare":
                call = pipeline.call(pipeline.options(method == "encode"))
                one_text = None if call.options.padding else call.one_text
                return one_text and one_text.copy(), Receipt(pipeline, call)
            case "token_to_id":
                return vocabulary.added.ids, vocabulary.model.ids
            case "id_to_token":
                return vocabulary.added.literal_or_spec, vocabulary.model.tokens
            case "get_vocab_size":
                return len(vocabulary.model.spec.vocab), len(vocabulary)
            case "num_special_tokens_to_add":
                processor = pipeline.outline.post_processor
                return added_count(processor, False), added_count(processor, True)
        return vocabulary.added.tokens, AddedToken

    def _checked_key(self, parameter: str, value: object) -> object:
        if parameter == "id":
            return as_size(value, parameter, 32)
        return (check_text if parameter == "token" else require_flag)(value, parameter)

    def _as_matched(self, token: Any) -> str:
        return self.core.as_matched([token])[0]

    # Settings

    @property
    def encode_special_tokens(self) -> bool:
        """Whether special tokens in a text are encoded as ordinary text."""
        return not self._pipeline.match_special

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        if value is not self.encode_special_tokens:
            self._edit(match_special=not checked(value, bool, "encode_special_tokens"))

    @property
    def truncation(self) -> dict[str, Any] | None:
        """The arguments of `enable_truncation` that are in force."""
        spec = self._pipeline.outline.truncation
        return None if spec is None else options.truncation_arguments(spec)

    @property
    def padding(self) -> dict[str, Any] | None:
        """The arguments of `enable_padding` that are in force."""
        spec = self._pipeline.outline.padding
        return None if spec is None else options.padding_arguments(spec)

    def enable_truncation(
        self,
        max_length: int,
        stride: int = 0,
        strategy: str = "longest_first",
        direction: str = "right",
        **ignored: object,
    ) -> None:
        """Cuts encodings to `max_length` tokens, special tokens included.

        The rest goes to `Encoding.overflowing`, in windows that share `stride` tokens. Of a pair,
        `strategy` cuts the "longest_first", "only_first" or "only_second".
        """
        warn_ignored("enable_truncation", ignored)
        spec = options.make_truncation(max_length, stride, strategy, direction)
        if spec.stride and 0 <= max_length - self.num_special_tokens_to_add(False) < spec.stride:
            raise ConfigError(
                f"truncation: stride {stride} is more than max_length {max_length} leaves for "
                f"text; lower stride or raise max_length"
            )
        self._edit(truncation=spec)

    def no_truncation(self) -> None:
        """Turns truncation off."""
        self._edit(truncation=None)

    def enable_padding(
        self,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
        **ignored: Any,
    ) -> None:
        """Pads encodings to `length`, or else to the longest of their batch."""
        length = ignored.pop("max_length", length)  # Its name in old code.
        warn_ignored("enable_padding", ignored)
        arguments = (direction, pad_id, pad_type_id, pad_token, length, pad_to_multiple_of)
        self._edit(padding=options.make_padding(*arguments))

    def no_padding(self) -> None:
        """Turns padding off."""
        self._edit(padding=None)

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """The token of each role, those that only this model has included."""
        return dict(self.core.config.roles)

    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """The Jinja source; or, if the model has several templates, all of them by name."""
        templates = self.core.config.templates
        return templates["default"] if templates.keys() == {"default"} else dict(templates) or None

    @chat_template.setter
    def chat_template(self, value: str | Mapping[str, str] | None) -> None:
        from tokmill._formats.pretrained import side_files

        stated = checked(value, str | dict[str, str] | None, "chat_template")
        if isinstance(stated, dict):
            require_text("".join(stated.values()), "chat_template")
            stated = side_files.named_templates(stated)
        with EDIT_LOCK:
            config = self.core.config.stating(chat_template=stated or None)
            self._edit(
                config=replace(config, templates=side_files.inline_templates(config.settings))
            )

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, or None. It is a fact, and truncates nothing."""
        from tokmill._formats.pretrained import side_files

        return side_files.length_limit(self.core.config)

    @model_max_length.setter
    def model_max_length(self, value: int | None) -> None:
        limit = None if value is None else as_size(value, "model_max_length")
        with EDIT_LOCK:
            self._edit(config=self.core.config.stating(model_max_length=limit))

    # Training

    def count_words(self, texts: Iterable[str], *, max_words: int | None = None) -> WordCounts:
        """The words that the stages before the model make of `texts`, to train from.

        Past `max_words` distinct ones, the rarest are dropped as the counting goes on.
        """
        from tokmill._training.batches import batches_of

        check_iterable(texts, "texts")
        return WordCounts(word_counter(self.core, max_words)(batches_of(texts)))

    def train(self, files: Iterable[StrPath], trainer: Trainer | None = None) -> None:
        """Learns the model from UTF-8 files, of which each line, with its end, is one text."""
        from tokmill._base.overlap import ahead
        from tokmill._training.batches import line_batches

        chosen = trainer_for(self.core.spec.model, trainer)
        paths = [path_name(path) for path in as_list(files, "files")]
        size = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
        batches = line_batches(paths) if size is None else ahead(line_batches(paths))
        shown = progress_bar("Counting words", size, in_bytes=True, show=chosen.core.shows_bars)
        with closing(batches), shown as bar:
            counts = word_counter(self.core)(bar.track(batches, total_size))
        self._learn(counts, chosen)

    def train_from_iterator(
        self,
        iterator: Iterable[str | Iterable[str]],
        trainer: Trainer | None = None,
        length: int | None = None,
    ) -> None:
        """Learns the model from texts or lists of texts. `length` only sizes the progress bar."""
        from tokmill._training.batches import batches_of

        chosen = trainer_for(self.core.spec.model, trainer)
        total = None if length is None else as_size(length, "length")
        with progress_bar("Counting words", total, show=chosen.core.shows_bars) as bar:
            counts = word_counter(self.core)(bar.track(batches_of(iterator), len))
        self._learn(counts, chosen)

    def train_from_counts(self, counts: WordCounts, trainer: Trainer | None = None) -> None:
        """Learns the model from the result of `count_words` under the same pipeline."""
        if not isinstance(counts, WordCounts):
            raise ArgumentTypeError(f"counts must be WordCounts, not {type(counts).__name__}")
        counts.core.require(self.core.words_digest())
        self._learn(counts.core, trainer_for(self.core.spec.model, trainer))

    def _learn(self, counts: Counts, trainer: Trainer) -> None:
        from tokmill._training.learning import learn

        # Nothing changes until this returns, so a failure or Ctrl-C leaves the tokenizer as it was.
        self.model.core = learn(self.core.spec.model, trainer.core, counts.table)
        trainer.core = replace(trainer.core, words_seen=len(counts.table.counts))
        self.add_special_tokens(trainer.special_tokens)

    # Copies and pickles

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        Tokenizer.__init__(twin, self.core)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        from tokmill._runtime import pickling

        with EDIT_LOCK:
            return {name: getattr(self, name) for name in _STAGES} | pickling.state_of(self.core)

    def __setstate__(self, state: dict[str, Any] | bytes) -> None:
        from tokmill._runtime import pickling

        if isinstance(state, bytes):  # A pickle of `tokenizers`, opened after `patch_tokenizers`.
            state = _from_json(state, "<pickle>").__getstate__()
        if not isinstance(state, dict):
            raise FormatError("no version of tokmill gives this state; use Tokenizer.from_str")
        stages = {name: state[name] and state[name].core for name in _STAGES}
        Tokenizer.__init__(self, pickling.restored(TokenizerSpec(**stages), state))
        self._components = {name: state[name] for name in _STAGES}

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(type(self), self.__getstate__())

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in (*_STAGES, "truncation", "padding")}
        parts = [f"{name}={value!r}" for name, value in shown.items() if value is not None]
        added = len(self.core.added.tokens)
        return f"Tokenizer({', '.join(parts)}, added_tokens=<{added} entries>)"


def _from_json(data: bytes, name: str) -> Tokenizer:
    return Tokenizer(pipeline_of_json(data, name))
