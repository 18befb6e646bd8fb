"""Fetches files from the Hugging Face Hub, through its cache."""

from __future__ import annotations

import re

from tokmill.errors import FileAccessError, MissingFileError

_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def is_repository_name(identifier: str) -> bool:
    return _NAME.fullmatch(identifier) is not None


def download(
    identifier: str, filename: str, revision: str | None = None, token: str | bool | None = None
) -> str:
    """The local path of one file of a repository. HF_HUB_OFFLINE=1 uses the cache alone."""
    import huggingface_hub
    from huggingface_hub import errors

    def missing(cause: str) -> MissingFileError:
        return MissingFileError(f"{identifier}: {cause}")

    try:
        return str(
            huggingface_hub.hf_hub_download(
                identifier, filename, revision=revision, token=token, library_name="tokmill"
            )
        )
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
        raise missing(
            f"{filename} is not in the cache, and the Hub is out of reach or HF_HUB_OFFLINE is set"
        ) from error
    except errors.EntryNotFoundError as error:
        raise missing(f"the repository has no {filename}") from error
    except Exception as error:
        # The types of network errors depend on the HTTP library of the installed version.
        cause = " ".join(str(error).split())
        raise FileAccessError(f"{identifier}: cannot download {filename}: {cause}") from error
