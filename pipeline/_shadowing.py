"""Notice a user's own `features.py` or `storage/` standing in for one of the private packages."""

from importlib.util import find_spec
from pathlib import Path

PRIVATE_PACKAGES = ("workflows", "features", "heads", "storage")


def refuse_shadowed_packages() -> None:
    home = Path(__file__).resolve().parent.parent
    for name in PRIVATE_PACKAGES:
        spec = find_spec(name)
        if spec is not None and spec.origin is not None and Path(spec.origin).resolve().parent != home / name:
            raise ImportError(
                f"{spec.origin} hides anaphora-pipeline's own '{name}' package. "
                "Rename it, or keep your script in another folder and run it from there."
            )
