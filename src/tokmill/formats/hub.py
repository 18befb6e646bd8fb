"""Fetches files from the Hugging Face Hub, through its cache."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tokmill.errors import FileAccessError, MissingFileError

_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class NoSuchEntry(MissingFileError):
    """The repository may have other files."""


class NotCached(NoSuchEntry):
    """The Hub is out of reach, and the cache may have other files."""


def is_repository_name(identifier: str) -> bool:
    return _NAME.fullmatch(identifier) is not None


def download(
    identifier: str, filename: str, revision: str | None = None, token: str | bool | None = None
) -> str:
    """The local path of one file of a repository. HF_HUB_OFFLINE=1 uses the cache alone."""
    import huggingface_hub

    with _explaining(identifier, filename, revision):
        return str(
            huggingface_hub.hf_hub_download(
                identifier, filename, revision=revision, token=token, library_name="tokmill"
            )
        )


def list_files(identifier: str, revision: str | None, token: str | bool | None) -> list[str]:
    import huggingface_hub

    with _explaining(identifier, "the list of files", revision):
        about = huggingface_hub.model_info(identifier, revision=revision, token=token)
    return [file.rfilename for file in about.siblings or ()]


def cached_folder(identifier: str, filenames: Iterable[str], revision: str | None) -> str | None:
    """Where the cache has any of these files of a repository. It makes no request."""
    import huggingface_hub

    for filename in filenames:
        path = huggingface_hub.try_to_load_from_cache(identifier, filename, revision=revision)
        if isinstance(path, str):
            return os.path.dirname(path)
    return None


@contextmanager
def _explaining(identifier: str, filename: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub import errors

    def missing(cause: str, kind: type[MissingFileError] = MissingFileError) -> MissingFileError:
        return kind(f"{identifier}: {cause}")

    try:
        yield
    except errors.HFValidationError:
        raise missing("not a valid Hub name, which looks like 'owner/model'") from None
    except errors.GatedRepoError as error:
        raise FileAccessError(
            f"{identifier}: the repository is gated; accept its terms on the Hub, "
            "then pass a token or set HF_TOKEN"
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise missing(
            "no such repository on the Hub; if it is private, pass a token or set HF_TOKEN"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise missing(f"the repository has no revision {revision!r}") from error
    except errors.LocalEntryNotFoundError as error:
        # A mirror's 404 lacks the header that says what is missing, and passes for an outage.
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) == 404:
            raise missing(f"the Hub has no {filename} under this name", NoSuchEntry) from error
        raise missing(
            f"{filename} is not in the cache, and the Hub is out of reach or HF_HUB_OFFLINE is set",
            NotCached,
        ) from error
    except errors.EntryNotFoundError as error:
        raise missing(f"the repository has no {filename}", NoSuchEntry) from error
    except Exception as error:
        # The types of network errors depend on the HTTP library of the installed version.
        cause = " ".join(str(error).split())
        raise FileAccessError(f"{identifier}: cannot download {filename}: {cause}") from error
