from functools import cache

import pytest

from tests.support.encoders import tiny_text_model, tiny_timm_model, tiny_vision_model


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A tiny model's folder by family, built once. A test that changes one copies it first."""

    @cache
    def build(family):
        folder = tmp_path_factory.mktemp(family)
        if family.startswith("timm-"):
            return tiny_timm_model(folder, family=family.removeprefix("timm-"))
        if family in ("vit", "deit", "dinov2", "dinov2_with_registers", "clip"):
            return tiny_vision_model(folder, family=family)
        return tiny_text_model(folder, family=family, positions=64)

    return build
