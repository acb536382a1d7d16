"""Time ViT, BERT, the heads and a whole `extract` on your GPU, and check its results against the CPU's.

    python benchmarks/gpu.py [vit] [bert] [heads] [extract]

It runs offline on random weights, from a checkout that need not be installed. `vit` and `bert` need only torch,
transformers, NumPy and Pillow. A part that lacks a library, as `extract` may PyAV or Dask, says so and is left out.
Small calls are timed too, since the CPU may win those. The exit status is 1 if the device and the CPU disagree.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])  # The checkout, in place of this folder.

_PARTS = ("vit", "bert", "heads", "extract")


def run_part(part: str, device: str, *, small: bool) -> bool:
    """Print a part's figures, and say whether the device agreed with the CPU."""
    if part == "heads":
        from benchmarks.gpu_heads import compare_heads

        return compare_heads(device, small=small)

    if part == "extract":
        from benchmarks.gpu_extract import compare_extract

        return compare_extract(device, small=small)

    from benchmarks.gpu_encoders import compare_bert, compare_vit

    compare = compare_vit if part == "vit" else compare_bert
    return compare(device, small=small)


def main() -> None:
    import torch

    from features.hardware import choose_device
    from storage.errors import PipelineError

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(_PARTS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny models and inputs, to try the script")
    options = parser.parse_args()
    for part in options.parts:
        if part not in _PARTS:
            parser.error(f"no such part: {part}")
    began = time.perf_counter()
    try:
        device = choose_device(options.device)
    except PipelineError as error:
        sys.exit(str(error))

    name = "no GPU" if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{name}, {torch.get_num_threads()} CPU threads, torch {torch.__version__}")
    print(f"starting the device: {time.perf_counter() - began:.2f} s")
    differing = []
    for part in options.parts or _PARTS:
        print(f"\n## {part}", flush=True)
        try:
            if not run_part(part, device, small=options.small):
                differing.append(part)
        except ModuleNotFoundError as error:
            if options.parts:
                sys.exit(f"The part {part} needs {error.name}. Install it, or leave the part out.")
            print(f"left out, since {error.name} is not installed")
    if differing:
        sys.exit(f"The results differ from the CPU's in: {', '.join(differing)}")


if __name__ == "__main__":
    main()
