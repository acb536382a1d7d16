"""Time how long `pipeline` takes to answer with its help: `python -m benchmarks.start`."""

from statistics import median

from benchmarks.measuring import describe_machine, run_pipeline

_RUNS = 11


def main() -> None:
    print(describe_machine())
    for arguments in (["--help"], ["extract", "--help"]):
        run_pipeline(*arguments)  # The first run may compile bytecode.
        seconds = [run_pipeline(*arguments).wall_s for _ in range(_RUNS)]
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"pipeline {' '.join(arguments)}: median of {_RUNS} runs {median(seconds):.2f} s ({spread})")


if __name__ == "__main__":
    main()
