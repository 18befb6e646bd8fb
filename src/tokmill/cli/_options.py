"""Options that several commands share."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from tokmill.cli._output import report
from tokmill.errors import ConfigError
from tokmill.tokenizer import Tokenizer, load

_Command = TypeVar("_Command", bound=Callable[..., Any])
_ARGUMENT = re.compile(
    r"(?<!\S)(vocab_size|min_frequency|model_max_length|max_words|save_counts|special_token"
    r"|shard_tokens|seq_len|on_error|input_format|new_tokens)s?(?= )"
)


def announce_default(source: str | None) -> str | None:
    if source is None:
        report("using the embedded default tokenizer; choose another with -t")
    return source


def load_tokenizer(source: str | None) -> Tokenizer:
    """What the option -t names."""
    return load(announce_default(source))


@contextmanager
def errors_naming_options() -> Iterator[None]:
    """The library's errors name its arguments, where a user has typed options."""
    try:
        yield
    except ConfigError as error:
        message = _ARGUMENT.sub(lambda name: "--" + name[1].replace("_", "-"), str(error))
        raise ConfigError(message) from None


def reading(command: _Command) -> _Command:
    """How the documents of the inputs are found."""
    options = (
        click.option(
            "--field",
            default="text",
            metavar="NAME",
            help="The text's key in JSON Lines and Parquet.",
        ),
        click.option(
            "--documents",
            type=click.Choice(["raw-line", "line", "file"]),
            help="What one document of a text file is. A raw-line is a line with its end. "
            "The default is raw-line for train, extend, diff and stats, and otherwise file.",
        ),
        click.option(
            "--separator", metavar="TEXT", help="Instead, what ends each document of a text file."
        ),
        click.option(
            "--input-format",
            type=click.Choice(["text", "jsonl", "parquet"]),
            help="Read every input as this, whatever its name and content suggest.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


output_folder = click.option(
    "-o", "--output", required=True, metavar="DIR", help="The folder to write."
)

tokenizer = click.option(
    "-t",
    "--tokenizer",
    "source",
    metavar="SOURCE",
    help="A tokenizer file in any format, a folder that holds one, or a name on the Hugging Face "
    "Hub. The default is the embedded tokenizer.",
)

tokenizers = click.option(
    "-t",
    "--tokenizer",
    "sources",
    multiple=True,
    metavar="SOURCE",
    help="A tokenizer file, a folder or a Hub name. Repeat it to compare. "
    "The default is the embedded tokenizer.",
)

files = click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    help="Read this file (- is standard input). May be repeated.",
)

add_special_tokens = click.option(
    "--special-tokens/--no-special-tokens",
    "add_special_tokens",
    default=True,
    help="Whether to add the tokenizer's special tokens, such as [CLS]. On by default.",
)
