"""Models on the Hugging Face hub. An encoder that is here costs no request, so `main` cannot move under a cache."""

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from http import HTTPStatus
from pathlib import Path

from features import model_files
from features.model_files import CONFIG, PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError

# `organisation/name@revision`, of which only the name is needed.
_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(@\w[\w./-]{0,200})?", re.ASCII)

# The hub does not tell a private model from one that does not exist.
_NOT_SERVED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_ADVICE: dict[int, str] = {
    HTTPStatus.PAYMENT_REQUIRED: "Your download quota is used up. Run `hf auth login`, or check your account.",
    HTTPStatus.TOO_MANY_REQUESTS: "It limits the rate of requests. Wait a few minutes, or run `hf auth login`.",
}


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None and ".." not in text


def snapshot(name: str, revision: str | None) -> Path:
    """The local folder of a hub model, which is named after its commit. What it lacks is downloaded."""
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
    except errors.HFValidationError as error:
        raise _unknown(name) from error
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent

    # The commit is that of a file, since a mirror's record of a branch may name one that it does not serve.
    folder = _download_file(name, CONFIG, revision, wanted="a model saved by transformers or timm").parent
    _download_other_files(name, commit=folder.name)
    return folder


def download(name: str, revision: str | None, files: Sequence[str], *, wanted: str) -> Path:
    """A local folder with these files of a repository, and no others of it. `wanted` says what has such files.

    They are of one commit: the latest, or if the hub cannot be reached, the one that was downloaded before.
    """
    folder = _download_file(name, files[0], revision, wanted=wanted).parent
    for file in files[1:]:
        _download_file(name, file, folder.name, wanted=wanted)
    return folder


def _is_whole(folder: Path) -> bool:
    """Other programs fill the same folder, perhaps with the weights alone or the tokenizer alone."""
    files = {path.name for path in folder.iterdir() if path.is_file()}
    try:
        model_files.require_weights(folder.name, files, folder.joinpath)
        is_timm = "pretrained_cfg" in json.loads((folder / CONFIG).read_bytes())
    except (PipelineError, ValueError):
        return False
    return is_timm or bool(files & {PREPROCESSOR, PROCESSOR, *model_files.VOCABULARY})


def _download_file(name: str, file: str, revision: str | None, *, wanted: str) -> Path:
    """A file that the model must have, so that a refusal shows its name or its kind to be wrong."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.GatedRepoError as error:
        raise PipelineError(f"Model '{name}' is gated. Ask for access on its page, then `hf auth login`.") from error
    except errors.RevisionNotFoundError as error:
        raise PipelineError(f"Model '{name}' has no revision {revision}. Give a folder that holds it.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise PipelineError(f"Model '{name}' has no {file}. Give {wanted}.") from error
    except Exception as error:
        if isinstance(error, errors.HFValidationError) or _http_status(error) in _NOT_SERVED:
            raise _unknown(name) from error
        raise _failed_download(name, error) from error


def _download_other_files(name: str, *, commit: str) -> None:
    """`snapshot_download` would not do: when the hub fails to list the files, it returns those that are here."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        published = list_repo_files(name, revision=commit)
        # The weights come last, so that an interrupted download never looks whole.
        for pattern in (*model_files.SMALL_FILES, *model_files.WEIGHT_FILES):
            for file in published:
                if fnmatchcase(file, pattern):
                    hf_hub_download(name, file, revision=commit)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        raise _failed_download(name, error) from error


def _unknown(name: str) -> PipelineError:
    return PipelineError(
        f"Unknown model '{name}': it is not a folder, and the hub does not serve it. "
        "Check the name; a private model needs `hf auth login`."
    )


def _failed_download(name: str, error: Exception) -> PipelineError:
    status = _http_status(error)
    if status is not None:
        advice = _ADVICE.get(status, "Try again later; what has arrived is kept.")
        return PipelineError(f"Model '{name}' could not be downloaded: the hub answered HTTP {status}. {advice}")
    if isinstance(error, OSError) and error.strerror:
        return PipelineError(
            f"Model '{name}' could not be downloaded: {error.strerror}. Check the disk that holds HF_HOME."
        )
    return PipelineError(
        f"Model '{name}' is not a folder, is not wholly downloaded, and could not be fetched from the hub. "
        "Check the name and the network."
    )


def _http_status(error: Exception) -> int | None:
    """What the hub answered, if it did. Its client reports most bad answers as a file that is not cached."""
    from huggingface_hub.errors import HfHubHTTPError

    for candidate in (error, error.__cause__):
        if isinstance(candidate, HfHubHTTPError):
            return candidate.response.status_code
    return None
