"""The demo's models: what they are, and how each is fetched and converted once."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HTTPError, LocalEntryNotFoundError  # type: ignore[attr-defined]
from huggingface_hub.utils import WeakFileLock, tqdm  # type: ignore[attr-defined]
from safetensors import SafetensorError

from app.demo.convert import CHECKPOINT_FILES, convert
from app.errors import UserError

CACHE = Path(constants.HF_ASSETS_CACHE, "meshgate", "demo", "gguf")
# Q8_0 stores 32 weights in 34 bytes, where the download's bfloat16 takes 64.
CONVERTED_SHARE = 34 / 64


@dataclass(frozen=True)
class Model:
    name: str
    download_bytes: int

    @property
    def repository(self) -> str:
        return f"HuggingFaceTB/{self.name}-Instruct"

    @property
    def path(self) -> Path:
        """Its GGUF file, which exists only when it is whole."""
        return CACHE / f"{self.name}-Q8_0.gguf"

    @property
    def is_downloaded(self) -> bool:
        return isinstance(try_to_load_from_cache(self.repository, "model.safetensors"), str)


# Smallest first, each with the size of its model.safetensors.
MODELS = (
    Model("SmolLM2-135M", 269_060_552),
    Model("SmolLM2-360M", 723_674_912),
    Model("SmolLM2-1.7B", 3_422_777_952),
)


def prepare(model: Model) -> None:
    """Make sure that `model.path` exists. Once it does, the network is never used again."""
    CACHE.mkdir(parents=True, exist_ok=True)
    unfinished = model.path.with_suffix(".unfinished")
    # The lock makes a second demo wait for the first, instead of writing into the same file.
    with WeakFileLock(model.path.with_suffix(".lock")):
        if model.path.exists():
            return
        checkpoint = _download(model)
        try:
            convert(checkpoint, unfinished, partial(tqdm, desc=f"Converting {model.name}", unit=" tensors"))
            with unfinished.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the final name on half a file
            unfinished.replace(model.path)
        except (SafetensorError, ValueError) as error:
            raise UserError(
                f"the download of {model.name} is damaged ({error}); "
                f"delete {checkpoint.parents[1]} and run the demo again"
            ) from None
        finally:
            unfinished.unlink(missing_ok=True)


def _download(model: Model) -> Path:
    try:
        # One file after another in this thread: a pool of threads would keep Ctrl-C waiting for them.
        files = [hf_hub_download(model.repository, name) for name in CHECKPOINT_FILES]
    except (HTTPError, LocalEntryNotFoundError) as error:
        cause = type(error.__cause__ or error).__name__
        raise UserError(
            f"cannot download {model.repository} from Hugging Face ({cause}). "
            "The first run needs the network; check the connection and run the demo again"
        ) from None
    return Path(files[0]).parent
