"""Models on the Hugging Face hub. One that is already here costs no request, so `main` cannot move under a cache."""

import json
import re
from pathlib import Path

from features import model_files
from features.model_files import CONFIG, PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError


def is_name(text: str) -> bool:
    return (
        re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(@\w[\w./-]{0,200})?", text, re.ASCII) is not None
        and ".." not in text
    )


def snapshot(name: str, revision: str | None) -> Path:
    """The local folder of a hub model, which is named after its commit."""
    from huggingface_hub import errors, hf_hub_download, snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        # The commit is that of a file, since a mirror's record of a branch may name one that it does not serve.
        folder = Path(hf_hub_download(name, CONFIG, revision=revision)).parent
        # The weights come last, so that an interrupted download never looks whole.
        for patterns in (model_files.SMALL_FILES, model_files.WEIGHT_FILES):
            snapshot_download(name, revision=folder.name, allow_patterns=list(patterns))
        return folder
    except errors.GatedRepoError as error:
        raise PipelineError(f"Model '{name}' is gated. Ask for access on its page, then `hf auth login`.") from error
    except errors.RevisionNotFoundError as error:
        raise PipelineError(f"Model '{name}' has no revision {revision}. Give a folder that holds it.") from error
    except errors.LocalEntryNotFoundError as error:
        raise PipelineError(
            f"Model '{name}' is not a folder, is not wholly downloaded, and could not be fetched from the hub. "
            "Check the name and the network."
        ) from error
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise PipelineError(
            f"Unknown model '{name}': it is not a folder, and the hub does not serve it. "
            "Check the name; a private model needs `hf auth login`."
        ) from error


def _is_whole(folder: Path) -> bool:
    """Other programs fill the same folder, perhaps with the weights alone or the tokenizer alone."""
    files = {path.name for path in folder.iterdir() if path.is_file()}
    try:
        model_files.require_weights(folder.name, files, folder.joinpath)
        is_timm = "pretrained_cfg" in json.loads((folder / CONFIG).read_bytes())
    except (PipelineError, ValueError):
        return False
    return is_timm or bool(files & {PREPROCESSOR, PROCESSOR, *model_files.VOCABULARY})
