"""Picture classification with a new classifier, for transformers and timm models."""

import json
import math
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
from features.finetuning.objective import Objective, Tally, in_batches
from features.frames.encoder import VisionEncoder
from features.frames.inference import normalise
from features.hardware import allowed_cpus
from features.model_files import PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError

_SMALLEST_CROP = 0.7
"""Of each side of a training picture."""


class Classification(Objective):
    """An example is one picture."""

    def __init__(
        self, checkpoint: Checkpoint, train: Sequence[Picture], held_out: Sequence[Picture], *, batch_size: int
    ) -> None:
        encoder = VisionEncoder(checkpoint)
        self._checkpoint = checkpoint
        self._preprocessing = encoder.preprocessing
        self._batch_size = batch_size
        self._pictures = [*train, *held_out]
        self._train_count = len(train)
        self._labels = sorted({picture.label for picture in train})
        self._classes = {label: index for index, label in enumerate(self._labels)}
        self.held_out = in_batches(range(len(train), len(self._pictures)), batch_size)

        if checkpoint.is_timm:
            from features.frames import timm_models  # Importing timm takes seconds.

            self.model = timm_models.load_model(checkpoint, classes=len(self._labels))
            self.blocks = timm_models.find_blocks(self.model)
        else:
            names = dict(enumerate(self._labels))
            self.model = pretrained.load_model(checkpoint, head="image-classes", id2label=names, label2id=self._classes)
            self.blocks = pretrained.find_blocks(self.model, encoder.depth)

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        # Evened out, because batch norm cannot train on a last batch of one.
        count = math.ceil(self._train_count / self._batch_size)
        shuffled = torch.randperm(self._train_count, generator=generator)
        return [batch.tolist() for batch in shuffled.tensor_split(count)]

    def attempt(self, batch: Sequence[int], *, training: bool) -> Tally:
        pictures = [self._pictures[index] for index in batch]
        draws = torch.rand(len(batch), 4).tolist() if training else [None] * len(batch)
        with ThreadPoolExecutor(allowed_cpus()) as pool:
            frames = np.stack(list(pool.map(self._prepare, pictures, draws)))  # [pictures, height, width, 3]

        device = next(self.model.parameters()).device
        output = self.model(normalise(torch.from_numpy(frames).to(device), self._preprocessing))
        logits = output if isinstance(output, torch.Tensor) else output.logits
        classes = torch.tensor([self._classes[picture.label] for picture in pictures], device=device)
        return Tally.of_classes(logits, classes)

    def save(self, folder: Path) -> None:
        if self._checkpoint.is_timm:
            from features.frames import timm_models

            timm_models.save(self.model, folder, labels=self._labels)
            return
        pretrained.save(self.model, folder)
        processor = self._checkpoint.settings(PROCESSOR).get("image_processor")
        if processor:
            (folder / PREPROCESSOR).write_text(json.dumps(processor, indent=2))
        else:
            shutil.copyfile(self._checkpoint.folder / PREPROCESSOR, folder / PREPROCESSOR)

    def _prepare(self, picture: Picture, draws: Sequence[float] | None) -> NDArray[np.uint8]:
        """The picture as the model reads it. With `draws`, it is first cropped and mirrored at random."""
        image = _read_upright(picture.path)
        if draws is not None:
            image = _crop_and_mirror(image, *draws)
        geometry = self._preprocessing.geometry
        image = functional.resize(image, geometry.resize, InterpolationMode(geometry.interpolation))
        if geometry.crop:
            image = functional.center_crop(image, geometry.crop)
        return np.asarray(image)


def _read_upright(path: Path) -> Image.Image:
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I;16"):  # Pillow would clip these 16 bits to white.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return image.convert("RGB")
    except (OSError, ValueError, SyntaxError) as error:
        raise PipelineError(f"{path} is damaged ({error}). Replace or delete it, then run again.") from error


def _crop_and_mirror(image: Image.Image, zoom: float, across: float, down: float, mirror: float) -> Image.Image:
    """Each of the four numbers is a random draw between 0 and 1."""
    share = 1 - zoom * (1 - _SMALLEST_CROP)
    width = max(1, round(image.width * share))
    height = max(1, round(image.height * share))
    left = round(across * (image.width - width))
    top = round(down * (image.height - height))
    cropped = image.crop((left, top, left + width, top + height))
    return ImageOps.mirror(cropped) if mirror < 0.5 else cropped
