"""`pipeline score`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages


def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="The annotated corpus.", show_default=False)],
    predicted: Annotated[Path, Argument(metavar="PREDICTED", help="The predictions for it.", show_default=False)],
    against: Annotated[
        Path | None, Option("--against", metavar="OTHER", help="Compare with these predictions by a paired bootstrap.")
    ] = None,
    singletons: Annotated[
        bool, Option(help="Score clusters of one mention. Without them, split antecedents are dropped too.")
    ] = True,
    split_antecedents: Annotated[bool, Option(help="Score which entities a plural stands for.")] = True,
    blanc: Annotated[
        Literal["ua", "conll"], Option(help="The scorer to follow where BLANC finds no gold pairs of one kind.")
    ] = "ua",
    match: Annotated[
        Literal["exact", "head", "partial", "step"],
        Option(
            help="When two mentions are the same. With step, a link's antecedent counts as its step. "
            "CorefUD's own is head, with --no-singletons."
        ),
    ] = "exact",
    breakdown: Annotated[
        bool,
        Option("--breakdown", help="Add scores by class of link, and count the errors that are only of boundaries."),
    ] = False,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="The seed of the bootstrap for --against.")
    ] = 0,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    as_json: options.Json = False,
) -> None:
    """Score predictions: links and each relation, or coreference clusters.

    Documents are paired by id, and their counts are pooled. A gold document that has no prediction counts as missed.
    """
    from pipeline.render.terminal.scores import show_scores
    from workflows.score import score as score_predictions

    with account_of_reading() as account:
        gold_documents = pipeline.read(gold, format=format, encoding=encoding, strict=strict)
        report = score_predictions(
            gold_documents,
            predicted,
            against=against,
            singletons=singletons,
            split_antecedents=split_antecedents,
            blanc=blanc,
            match=match,
            breakdown=breakdown,
            seed=seed,
            strict=strict,
        )
    messages.report(report, show_scores, as_json=as_json, **account)
