"""Prints text as its ids arrive, never half a character."""

import tokmill
from tokmill.decoders import DecodeStream

tok = tokmill.load()
generated = tok.encode("High tide 🌊 at noon, 満潮.").ids

stream = DecodeStream(skip_special_tokens=True)
for id in generated:
    # None means that the character needs more ids.
    if (text := stream.step(tok, id)) is not None:
        print(text, end="", flush=True)
print()
