"""Picture classification with a new classifier, for transformers and timm models."""

import json
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torchvision.transforms import InterpolationMode, functional

from features import pretrained
from features.checkpoints import Checkpoint
from features.finetuning.images import Picture
from features.finetuning.objective import Classifier
from features.frames.encoder import VisionEncoder
from features.frames.inference import normalise
from features.geometry import Geometry
from features.hardware import allowed_cpus
from features.model_files import PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError

_SMALLEST_CROP = 0.7


class Classification(Classifier):
    def __init__(
        self, checkpoint: Checkpoint, train: Sequence[Picture], held_out: Sequence[Picture], *, batch_size: int
    ):
        self._checkpoint, self._batch_size = checkpoint, batch_size
        self._preprocessing = VisionEncoder(checkpoint).preprocessing
        self._pictures, self._train_count = [*train, *held_out], len(train)
        self._labels = sorted({picture.label for picture in train})
        self._classes = {label: index for index, label in enumerate(self._labels)}
        if checkpoint.is_timm:
            from features.frames import timm_models

            self.model = timm_models.load_model(checkpoint, classes=len(self._labels))
            self.blocks = timm_models.find_blocks(self.model)
        else:
            names = dict(enumerate(self._labels))
            self.model = pretrained.load_model(checkpoint, head="image-classes", id2label=names, label2id=self._classes)
            self.blocks = pretrained.find_blocks(self.model, VisionEncoder(checkpoint).depth)
        rest = range(len(train), len(self._pictures))
        self.held_out: Sequence[Sequence[int]] = [rest[i : i + batch_size] for i in range(0, len(rest), batch_size)]

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        # Evened out, because batch norm cannot train on a last batch of one.
        count = -(-self._train_count // self._batch_size)
        return [part.tolist() for part in torch.randperm(self._train_count, generator=generator).tensor_split(count)]

    def predict(self, batch: Sequence[int], *, training: bool) -> tuple[torch.Tensor, torch.Tensor]:
        pictures = [self._pictures[index] for index in batch]
        draws = torch.rand(len(batch), 4).tolist() if training else [None] * len(batch)
        geometry, device = self._preprocessing.geometry, next(self.model.parameters()).device
        with ThreadPoolExecutor(allowed_cpus()) as pool:
            frames = np.stack(
                list(pool.map(lambda picture, draw: _load(picture.path, geometry, draw), pictures, draws))
            )
        output = self.model(normalise(torch.from_numpy(frames).to(device), self._preprocessing))
        classes = torch.tensor([self._classes[picture.label] for picture in pictures], device=device)
        return output if isinstance(output, torch.Tensor) else output.logits, classes

    def save(self, folder: Path) -> None:
        if self._checkpoint.is_timm:
            from features.frames import timm_models

            timm_models.save(self.model, folder, labels=self._labels)
            return
        pretrained.save(self.model, folder)
        if processor := self._checkpoint.settings(PROCESSOR).get("image_processor"):
            (folder / PREPROCESSOR).write_text(json.dumps(processor, indent=2))
        else:
            shutil.copyfile(self._checkpoint.folder / PREPROCESSOR, folder / PREPROCESSOR)


def _load(path: Path, geometry: Geometry, draw: Sequence[float] | None) -> NDArray[np.uint8]:
    """An upright RGB picture cut to the geometry. Four numbers in [0, 1) first crop and mirror it at random."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file).convert("RGB")
    except (OSError, ValueError, SyntaxError) as error:
        raise PipelineError(f"{path} is damaged ({error}). Replace or delete it, then run again.") from error
    if draw:
        zoom, across, down, mirror = draw
        width, height = (max(1, round(side * (1 - zoom * (1 - _SMALLEST_CROP)))) for side in image.size)
        left, top = round(across * (image.width - width)), round(down * (image.height - height))
        image = image.crop((left, top, left + width, top + height))
        image = ImageOps.mirror(image) if mirror < 0.5 else image
    image = functional.resize(image, geometry.resize, InterpolationMode(geometry.interpolation))
    return np.asarray(functional.center_crop(image, geometry.crop) if geometry.crop else image)
