"""Cuts a long context into overlapping windows and finds the answer's tokens in each."""

import tokmill

question = "When does the mill turn?"
answer = "on the ebb tide"
filler = "The pond fills through a gate that the sea pushes open. " * 4
context = f"{filler}The mill turns {answer}. {filler}"
start = context.index(answer)
end = start + len(answer)

first = tokmill.load().encode(
    question, context, truncation={"max_length": 48, "stride": 16, "strategy": "only_second"}
)

for number, window in enumerate([first, *first.overflowing]):
    first_token = window.char_to_token(start, sequence_index=1)
    last_token = window.char_to_token(end - 1, sequence_index=1)
    if first_token is None or last_token is None:
        print(f"window {number}: no answer")
    else:
        found = context[window.offsets[first_token][0] : window.offsets[last_token][1]]
        print(f"window {number}: tokens {first_token} to {last_token}: {found.strip()}")
