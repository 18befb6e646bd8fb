import pytest

import tokmill
from support.batches import TEXTS

HUB_MODELS = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
]


@pytest.fixture(scope="session")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def small_folder(transformers, tmp_path_factory):
    """A saved RoBERTa tokenizer that is trained on the spot."""
    folder = tmp_path_factory.mktemp("small")
    transformers.RobertaTokenizer().train_new_from_iterator(TEXTS, 330).save_pretrained(folder)
    return folder


@pytest.fixture
def small(transformers, small_folder):
    return transformers.AutoTokenizer.from_pretrained(small_folder)


@pytest.fixture(scope="module", params=["small", *HUB_MODELS])
def twins(request, transformers):
    """An accelerated tokenizer and the stock one. Tests edit both alike, or neither."""
    # Loaded twice, as copying a stock Unigram tokenizer changes the last digit of some scores.
    return tokmill.accelerate(_load(request, transformers)), _load(request, transformers)


def _load(request, transformers):
    source = request.getfixturevalue("small_folder") if request.param == "small" else request.param
    try:
        stock = transformers.AutoTokenizer.from_pretrained(source)
    except OSError:
        file = request.getfixturevalue("shared") / "tokenizers" / f"{source.split('/')[1]}.json"
        stock = transformers.TokenizersBackend(tokenizer_file=str(file))
    if stock.pad_token is None:
        stock.pad_token = stock.eos_token or stock.convert_ids_to_tokens(0)
    return stock
