"""Time ViT, BERT and the heads on your GPU beside plain loops, and check its results against the CPU's.

    python benchmarks/gpu.py [vit] [bert] [heads]

It runs offline on random weights, from a checkout that need not be installed, and imports no Dask, PyAV or decord.
The exit status is 1 if the device and the CPU disagree. For whole extractions, see `benchmarks.extract`.
"""

import argparse
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])


def main() -> None:
    import torch

    from benchmarks.accelerator import encoders, training
    from features.hardware import choose_device
    from storage.errors import PipelineError

    parts = {"vit": encoders.vit, "bert": encoders.bert, "heads": training.heads}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny models and inputs, to try the script")
    options = parser.parse_args()
    if strangers := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(strangers)}")
    try:
        device = choose_device(options.device)
    except PipelineError as error:
        sys.exit(str(error))
    name = "no GPU" if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{name}, {torch.get_num_threads()} CPU threads, torch {torch.__version__}")
    failed = False
    for part in options.parts or parts:
        print(f"\n## {part}", flush=True)
        for line, agrees in parts[part](device, options.small):
            print(line + ("" if agrees else "  DIFFERS"), flush=True)
            failed |= not agrees
    sys.exit(failed)


if __name__ == "__main__":
    main()
