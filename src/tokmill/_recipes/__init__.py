"""Training by recipe: from files of text to a folder that transformers loads."""
