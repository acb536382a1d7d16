"""`pipeline finetune text` and `pipeline finetune vision`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import pipeline
from pipeline.cli import options
from pipeline.cli.event_log import event_log
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress

if TYPE_CHECKING:
    from workflows.finetune.finetune import FinetuneReport

finetune_commands = typer.Typer(no_args_is_help=True, help="Adapt an encoder to your domain. Run again to resume.")

Out = Annotated[Path, Option("--out", metavar="DIR", help="A new or empty folder for the model.", show_default=False)]
BaseModel = Annotated[str, Option("--model", metavar="M", help="The model to start from: a hub name or a folder.")]
Epochs = Annotated[int, Option("--epochs", metavar="N", min=1, help="Passes over the data.")]
BatchSize = Annotated[int, Option("--batch-size", metavar="N", min=1, help="Examples in a step.")]
LearningRate = Annotated[float, Option("--learning-rate", metavar="RATE", help="The peak learning rate.")]
TopLayers = Annotated[
    int | None, Option("--top-layers", metavar="N", min=1, help="Train only the top N layers, which is much faster.")
]
HeldOut = Annotated[float, Option("--held-out", metavar="FRACTION", help="The share that is scored, not trained on.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option("--device", help="Where to train.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16"], Option("--precision", help="Of the arithmetic; weights stay in fp32.")
]


@finetune_commands.command()
def text(
    corpus: options.CorpusPaths,
    out: Out,
    model: BaseModel = "google-bert/bert-base-uncased",
    objective: Annotated[
        Literal["mlm", "task"],
        Option("--objective", help="mlm: masked language modelling. task: the corpus's own mentions and links."),
    ] = "mlm",
    dev: Annotated[
        list[Path] | None, Option("--dev", metavar="CORPUS", help="Hold out this corpus, not a share. Repeatable.")
    ] = None,
    exclude: options.Exclude = None,
    epochs: Epochs = 3,
    batch_size: Annotated[
        int | None, Option("--batch-size", metavar="N", min=1, help="Examples in a step: 8 for mlm, 2 for task.")
    ] = None,
    learning_rate: LearningRate = 5e-5,
    top_layers: TopLayers = None,
    held_out: Annotated[
        float | None,
        Option("--held-out", metavar="FRACTION", help="The share that is only scored: 0.05 for mlm, 0.125 for task."),
    ] = None,
    seed: options.Seed = 0,
    device: Device = "auto",
    precision: Precision = "auto",
    log: options.Log = None,
    overwrite: options.Overwrite = False,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a text encoder on the words or the labels of a corpus."""
    from workflows.corpus.reading import read_excluded

    read = partial(pipeline.read, format=format, encoding=encoding)
    with account_of_reading() as account, show_progress() as progress:
        report = pipeline.finetune_text(
            read(corpus),
            out=out,
            model=model,
            objective=objective,
            dev=read(dev) if dev else (),
            exclude=read_excluded(exclude or (), format=format, encoding=encoding),
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            top_layers=top_layers,
            held_out=held_out,
            seed=seed,
            device=device,
            precision=precision,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(log, overwrite=overwrite, inputs=[*corpus, *(dev or ()), *(exclude or ())]),
        )
    _show(report, examples="documents", flag="--text-model", as_json=as_json, **account)


@finetune_commands.command()
def vision(
    images: Annotated[
        Path, Argument(metavar="IMAGES", help="Food-101, or a folder with a folder for each class.", show_default=False)
    ],
    out: Out,
    model: BaseModel = "google/vit-base-patch16-224",
    epochs: Epochs = 3,
    batch_size: BatchSize = 32,
    learning_rate: LearningRate = 1e-4,
    top_layers: TopLayers = None,
    held_out: HeldOut = 0.05,
    seed: options.Seed = 0,
    device: Device = "auto",
    precision: Precision = "auto",
    log: options.Log = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a vision encoder to classify pictures."""
    with show_progress() as progress:
        report = pipeline.finetune_vision(
            images,
            out=out,
            model=model,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            top_layers=top_layers,
            held_out=held_out,
            seed=seed,
            device=device,
            precision=precision,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(log, overwrite=overwrite, inputs=[images]),
        )
    _show(report, examples="pictures", flag="--vision-model", as_json=as_json)


def _show(report: "FinetuneReport", *, examples: str, flag: str, as_json: bool, **more_json: object) -> None:
    if as_json:
        messages.result_json(report.to_json() | more_json)
        return
    excluded = f", excluded {report.excluded}" if report.excluded else ""
    opening = "Nothing to do: already fine-tuned" if report.reused else "Fine-tuned"
    messages.result(f"{opening} on {report.trained_on} {examples}; held out {report.held_out}{excluded}.")
    rows = [(name, f"{report.before[name]:.3f}", f"{report.after[name]:.3f}") for name in ("loss", "accuracy")]
    messages.result_table(("held-out", "before", "after"), rows)
    messages.result(f"Use it with: pipeline extract ... {flag} {report.out}")
