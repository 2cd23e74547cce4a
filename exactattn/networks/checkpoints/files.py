"""Finding a checkpoint's files, on disk or on the Hugging Face hub, and which of them hold its weights."""

import json
import os
import re
from pathlib import Path
from typing import Any

from exactattn.errors import InputError, quote, require
from exactattn.files import read_file
from exactattn.formats.model_data import located
from exactattn.networks.modules import is_network

INDEX_ENDING = ".safetensors.index.json"
_CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model" + INDEX_ENDING
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_NO_PICKLES = "pickles are never loaded, so save the model as .safetensors"
# transformers loads the first of these that it finds.
_PREFERENCE = (_WEIGHTS, _INDEX, "pytorch_model.bin", "pytorch_model.bin.index.json")
_WEIGHT_ENDINGS = (".safetensors", ".index.json", ".h5", ".msgpack", ".ot", ".onnx", ".gguf", *_PICKLES)
_FILE_ENDING = re.compile(r"\.[A-Za-z]{3,5}$|\.(py|gz|db)$")  # two letters may be a language, as in tiny.en
# transformers applies these on top of the usual weights, or takes them instead.
_OVERRIDES = {
    r"adapter_(config\.json|model\..*)": "an adapter; merge it into the weights, or move it away",
    r"shard-\d+-model-\d+-of-\d+\.safetensors": "a distributed checkpoint; save the model whole",
}


def is_checkpoint(source: Any) -> bool:
    """Whether this is a transformers model, or names a folder, a file of weights or a model on the hub."""
    if not isinstance(source, str | os.PathLike):
        return is_network(source)
    name = os.fspath(source)
    if os.path.isdir(name) or name.endswith((".safetensors", INDEX_ENDING, *_PICKLES)):
        return True
    looks_local = os.path.lexists(name) or not isinstance(source, str) or _FILE_ENDING.search(name)
    return not looks_local and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) is not None


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_file(path, 2**24))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name}: is not JSON ({error}); mend it there") from None
    if not isinstance(data, dict):
        raise InputError(f"{path.name}: is not a JSON object; copy or save the checkpoint again")
    return data


class CheckpointFiles:
    """The files in a checkpoint's folder or hub repository. Each is fetched when it is first asked for."""

    def __init__(self, source: str) -> None:
        path = Path(source)
        if source.endswith(_PICKLES):
            raise InputError(f"is a pickle; {_NO_PICKLES}")
        single = source.endswith((".safetensors", INDEX_ENDING)) and not path.is_dir()
        if single and not path.is_file():
            raise InputError("no such file; check the path")
        self.notes: list[str] = []  # what a verdict should say about the choice of files
        self._named = path.name if single else None
        self._hub = None if single or path.is_dir() else source
        self._folder = path.parent if single else path
        self._fetched: dict[str, Path] = {}
        self.config = self.path(_CONFIG)
        if not self.config.is_file():
            raise InputError(
                "has no config.json, which gives the family and the heads; put it beside the weights"
            )
        self.names = self._listing()
        for name in self.names:
            for pattern, meaning in _OVERRIDES.items():
                if re.fullmatch(pattern, name):
                    raise InputError(f"{quote(name, 80)} belongs to {meaning}")

    def path(self, name: str) -> Path:
        if self._hub is None:
            return self._folder / name
        if name not in self._fetched:
            with located("is not a file or folder here; as a hub name, "):
                hub = require("huggingface_hub", "checkpoints")
            try:
                self._fetched[name] = Path(hub.hf_hub_download(self._hub, name))
            except hub.errors.GatedRepoError:
                raise InputError(
                    "is gated on the Hugging Face hub; accept its terms there, and run `hf auth login`"
                ) from None
            except Exception as error:  # the hub's client raises its own errors and its HTTP library's
                raise InputError(
                    f"is not a file or folder here, and {quote(name, 80)} could not be fetched from the "
                    f"Hugging Face hub ({type(error).__name__}); check the name and the network, "
                    "or give a local folder"
                ) from None
        return self._fetched[name]

    def _listing(self) -> list[str]:
        """The files at the top level, the only ones that transformers looks at."""
        if self._hub:
            try:
                names = require("huggingface_hub", "checkpoints").list_repo_files(self._hub)
                return sorted(name for name in names if "/" not in name)
            except Exception:  # offline, transformers too goes by what is in the cache
                self.notes.append("the hub could not be asked, so only its cached files were looked at")
        try:
            return sorted(path.name for path in self.config.parent.iterdir() if path.is_file())
        except OSError as error:
            raise InputError(f"its folder cannot be listed ({error.strerror}); check the path") from None

    def weights(self, configured: str | None) -> str:
        """The file of weights or the index to read: the one that the user named, or transformers' choice."""
        if configured is not None and configured not in self.names:
            raise InputError(
                f"config.json: transformers_weights is {quote(configured, 80)}, which is no file beside it; "
                "correct or remove it"
            )
        usual = configured or next((name for name in _PREFERENCE if name in self.names), None)
        candidates = [name for name in self.names if name.endswith(".safetensors")]
        chosen = self._named or usual or (candidates[0] if len(candidates) == 1 else None)
        if chosen is None:
            raise InputError(f"has neither {_WEIGHTS} nor {_INDEX}; {_NO_PICKLES}")
        if not chosen.endswith((".safetensors", INDEX_ENDING)):
            raise InputError(f"transformers would load {quote(chosen, 80)}; {_NO_PICKLES}")
        if chosen != usual:
            instead = quote(usual, 80) if usual else "nothing"
            self.notes.append(f"{quote(chosen, 80)} was read, though transformers would load {instead} here")
        return chosen

    def weight_files(self) -> list[str]:
        return [name for name in self.names if name.endswith(_WEIGHT_ENDINGS)]
