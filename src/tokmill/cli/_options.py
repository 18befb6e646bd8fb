"""Options that several commands share."""

import click

tokenizer = click.option(
    "-t",
    "--tokenizer",
    "source",
    required=True,
    metavar="SOURCE",
    help="A tokenizer file, a folder that holds one, or a name on the Hugging Face Hub.",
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
