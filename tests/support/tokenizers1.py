"""Run by the interpreter that has tokenizers 1.0: saves tokenizers, and encodes with the result.

Reads a JSON list of [document, inputs]. Writes, for each, null if it is refused, or the document
as saved and the ids and type ids of each input (null where encoding fails).
"""

import json
import sys

import tokenizers


def encode(compiled, text):
    try:
        encoding = compiled.encode(text, padding=None, truncation=None)
    except Exception:
        return None
    return [list(map(int, encoding.ids)), list(map(int, encoding.type_ids))]


def answer(document, inputs):
    try:
        saved = tokenizers.Tokenizer.from_str(document).to_str()
        compiled = tokenizers.Tokenizer.from_str(saved).compile()
    except Exception:
        return None
    return saved, [encode(compiled, t if isinstance(t, str) else tuple(t)) for t in inputs]


if __name__ == "__main__":
    json.dump([answer(*case) for case in json.load(sys.stdin)], sys.stdout)
