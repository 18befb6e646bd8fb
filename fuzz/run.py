"""Runs one fuzzer: run.py TARGET FOLDER [libFuzzer's options, or inputs to replay].

`.ci/sanitize` builds the instrumented kernel and calls this. A target is a module with
`seeds(rng)`, `check(data)`, the packages whose Python code guides the search (`GUIDES`) and,
optionally, `mutate(data, rng)`, which gives None to leave the input to libFuzzer.
"""

import importlib
import pkgutil
import random
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parents[1] / "tests"))

DEFAULTS = ["-max_len=8192", "-timeout=120", "-rss_limit_mb=4096", "-print_final_stats=1"]


def instrument(packages):
    """Instruments the loaded code, since importing a target has already imported most of it."""
    for name in packages:
        package = importlib.import_module(name)
        below = pkgutil.walk_packages(getattr(package, "__path__", []), f"{name}.")
        for module in (package, *(importlib.import_module(found.name) for found in below)):
            for function in _functions(module, module.__name__):
                atheris.instrument_func(function)


def _functions(owner, module_name):
    for value in vars(owner).values():
        value = getattr(value, "__wrapped__", value)
        if getattr(value, "__module__", None) != module_name:
            continue
        if isinstance(value, type):
            yield from _functions(value, module_name)
        elif hasattr(value, "__code__"):
            yield value


def main(name, folder, *options):
    target = importlib.import_module(f"targets.{name}")
    corpus, scratch = Path(folder, "corpus"), Path(folder, "scratch")
    corpus.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    # libFuzzer ends the process itself, so nothing would remove files from the usual place.
    tempfile.tempdir = str(scratch)
    is_replay = not all(option.startswith("-") for option in options)
    if not is_replay:
        for number, seed in enumerate(target.seeds(random.Random(0))):
            (corpus / f"seed-{number}").write_bytes(seed)
    instrument(target.GUIDES)
    warnings.filterwarnings("ignore", category=UserWarning)

    def mutate(data, max_size, seed):
        mutated = target.mutate(data, random.Random(seed)) if hasattr(target, "mutate") else None
        return atheris.Mutate(data, max_size) if mutated is None else mutated[:max_size]

    arguments = [name, f"-artifact_prefix={folder}/", *DEFAULTS, *options]
    atheris.Setup(
        arguments if is_replay else [*arguments, str(corpus)], target.check, custom_mutator=mutate
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
