"""Moves named-entity labels from words to tokens."""

import tokmill

words = ["Ferries", "leave", "Saint", "Brieuc", "for", "Guernsey"]
labels = ["O", "O", "B-LOC", "I-LOC", "O", "B-LOC"]

encoding = tokmill.load().encode(words, is_pretokenized=True)

previous = None
for token, word in zip(encoding.tokens, encoding.word_ids, strict=True):
    # Only a word's first token is scored. Special tokens belong to no word.
    label = "-" if word is None or word == previous else labels[word]
    print(token, label, sep="\t")
    previous = word
