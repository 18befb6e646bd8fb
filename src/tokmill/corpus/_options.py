"""Checks the options of a job, and fills in those that follow from the others or the tokenizer."""

from __future__ import annotations

import datetime
import warnings
from collections.abc import Mapping
from typing import Any, get_type_hints

from msgspec.structs import replace

from tokmill._base.arguments import checked
from tokmill._runtime.pipeline import Pipeline
from tokmill.corpus._manifest import SPLIT_NAME, TRAIN, JobIdentity, JobOptions
from tokmill.corpus._shard_formats import SHARD_FORMATS
from tokmill.errors import ConfigError


def checked_options(given: Mapping[str, Any], fields: tuple[str, ...]) -> JobOptions:
    """`given` has the arguments of `prepare`. The fields of single inputs go with their files."""
    chat, values = checked(given["chat"], bool, "chat"), dict(given)
    values["field"] = list(fields) if fields[1:] else fields[0]
    if values["packing"] is None:
        values["packing"] = "best-fit" if chat and given["seq_len"] is not None else "concat"
    elif given["seq_len"] is None:
        raise ConfigError("packing says how rows are filled, so it needs seq_len")
    kinds = {name: kind for name, kind in get_type_hints(JobOptions).items() if name in values}
    options = JobOptions(**{name: checked(values[name], it, name) for name, it in kinds.items()})
    for name in ("shard_tokens", "seq_len", "token_budget"):
        if (value := getattr(options, name)) is not None and not 0 < value < 1 << 63:
            raise ConfigError(f"{name} is {value}; give a positive number below 2**63")
    if options.seq_len and options.seq_len > options.shard_tokens:
        raise ConfigError(f"seq_len is {options.seq_len:,}, so shard_tokens must be at least that")
    _check_combinations(options)
    SHARD_FORMATS[options.format].check(options)
    return replace(options, splits=_checked_splits(options.splits or {}) or None)


def _check_combinations(options: JobOptions) -> None:
    for name, is_given, needed, has_that in (
        ("template", options.template is not None, "chat", options.chat),
        ("on_too_long", options.on_too_long != "stop", "chat", options.chat),
        ("on_too_long", options.on_too_long != "stop", "seq_len", options.seq_len),
        ("on_no_labels", options.on_no_labels != "stop", "chat", options.chat),
        ("pad", options.pad is not None, "the packing best-fit or pad", options.has_whole_rows),
        ("seed", options.seed, "shuffle or splits", options.shuffle or options.splits),
    ):
        if is_given and not has_that:
            raise ConfigError(f"{name} has no effect without {needed}; give that too")
    if options.chat and options.seq_len and not options.has_whole_rows:
        raise ConfigError("the packing concat would cut examples; choose best-fit or pad")
    if options.chat and (options.documents or options.separator):
        raise ConfigError("documents and separator divide text files, so they do not go with chat")


def _checked_splits(splits: dict[str, float]) -> dict[str, float]:
    """In the order of their names, so that the order in which they were given changes nothing."""
    taken = {TRAIN}
    for name, share in splits.items():
        if not SPLIT_NAME.fullmatch(name):
            raise ConfigError(
                f"a split cannot be called {name!r:.80}, since it becomes a folder; use letters "
                "and digits, and - or _ after the first"
            )
        if name.lower() in taken:
            raise ConfigError(
                f"there is a split {name.lower()!r} already; name only those that are held out, "
                f"and the rest is {TRAIN!r}"
            )
        taken.add(name.lower())
        if not 0 < share < 1:
            raise ConfigError(
                f"the split {name!r} has the share {share}; give a part of 1, such as 0.01"
            )
    if sum(splits.values()) >= 1:
        raise ConfigError("the splits leave nothing to train on; make their sum less than 1")
    return dict(sorted(splits.items()))


def completed(options: JobOptions, pipeline: Pipeline, begun: JobIdentity | None) -> JobOptions:
    """With what the model's folder says. `begun` is the job that the output folder has."""
    config = pipeline.config
    if options.chat:
        if options.template is not None:
            from tokmill._chat.rendering import Renderer

            Renderer(config, template=options.template)
        if options.eos is None and options.add_special_tokens:
            options = replace(options, eos=config.roles.get("eos_token"))
        if any("strftime_now" in it for it in (options.template or "", *config.templates.values())):
            date = begun.options.date if begun else None
            options = replace(options, date=date or datetime.date.today().isoformat())
    elif _would_run_together(options, pipeline):
        # A job that began without the token, as those of 0.1.0 did, ends without it.
        if (eos := config.roles.get("eos_token")) and not (begun and begun.options.eos is None):
            options = replace(options, eos=eos)
        else:
            warnings.warn(
                "no token marks where a document ends in a row; give --eos (eos=)", stacklevel=3
            )
    is_ragged = options.packing == "best-fit" and SHARD_FORMATS[options.format].has_ragged_rows
    if options.has_whole_rows and options.pad is None and not is_ragged:
        pad = config.roles.get("pad_token") or options.eos or config.roles.get("eos_token")
        if pad is None:
            raise ConfigError("rows must be padded, and the tokenizer names no token; give pad")
        options = replace(options, pad=pad)
    return options


def _would_run_together(options: JobOptions, pipeline: Pipeline) -> bool:
    if not (options.seq_len and options.add_special_tokens) or options.eos or options.bos:
        return False
    return not any(pipeline.whole_text_call(True, False).layout.affixes or ())
