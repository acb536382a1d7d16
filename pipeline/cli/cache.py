"""The `pipeline cache` commands, for the upkeep of a feature cache."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli import options
from pipeline.cli.reading import read_corpus, skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.cache import show_collection, show_compaction, show_copy, show_sets, show_verification
from pipeline.render.terminal.progress import show_progress
from storage.errors import plural

cache_commands = typer.Typer(no_args_is_help=True, help="List, verify, copy, compact and clean a feature cache.")


@cache_commands.command("list")
def list_sets(cache: options.CachePath, as_json: options.Json = False) -> None:
    """Show the feature sets, with their sizes and settings."""
    from storage.cache.summary import summarise

    summaries = summarise(cache)
    if as_json:
        messages.result_json({"sets": [summary.to_json() for summary in summaries]})
    else:
        show_sets(summaries)


@cache_commands.command()
def verify(cache: options.CachePath, as_json: options.Json = False) -> None:
    """Check every file against its checksum, and mark damaged shards for `extract` to rebuild."""
    from storage.cache.verification import verify_cache

    with show_progress() as progress:
        verification = verify_cache(cache, progress=progress)
    messages.report(verification, show_verification, as_json=as_json)
    if verification.damage:
        first = next(iter(verification.damage))
        messages.error(
            f"{cache} has {plural(len(verification.damage), 'damaged file')}, first {first}. "
            "Run `pipeline extract` as before to rebuild what was lost."
        )
        raise typer.Exit(1)


@cache_commands.command()
def gc(
    cache: options.CachePath,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also remove the feature sets of this name or digest. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be removed.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Remove a set even if its folder also holds files of your own.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Remove what stopped runs left behind. Safe beside a running job."""
    from storage.cache.garbage import collect_garbage

    collection = collect_garbage(cache, remove=remove or (), dry_run=dry_run, overwrite=overwrite)
    messages.report(collection, show_collection, as_json=as_json)


@cache_commands.command()
def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A cache's folder or URL.", show_default=False)],
    target: Annotated[str, typer.Argument(metavar="TO", help="A new cache, or one to add to.", show_default=False)],
    features: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only the sets of this name or digest. Repeatable.")
    ] = None,
    corpus: Annotated[
        list[Path] | None, typer.Option("--corpus", metavar="CORPUS", help="Only this corpus's items. Repeatable.")
    ] = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let FROM's videos replace others that TO holds under their ids.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Subset, merge or move a cache. Run again to resume."""
    from storage.cache.copying import copy_cache

    documents = read_corpus(corpus, format, encoding) if corpus else None
    with show_progress() as progress:
        copied = copy_cache(
            source, target, features=features or (), documents=documents, overwrite=overwrite, progress=progress
        )
    messages.report(copied, show_copy, as_json=as_json, **skipped_json(documents))
    damaged = sum(copied_set.damaged for copied_set in copied.sets)
    if damaged:
        _end_with_damage(damaged, source)


@cache_commands.command()
def compact(cache: options.CachePath, as_json: options.Json = False) -> None:
    """Join small shards, so that the cache opens faster. Safe beside running jobs."""
    from storage.cache.compaction import compact_cache

    with show_progress() as progress:
        compaction = compact_cache(cache, progress=progress)
    messages.report(compaction, show_compaction, as_json=as_json)
    if compaction.damaged:
        _end_with_damage(len(compaction.damaged), cache)


def _end_with_damage(shards: int, cache: str) -> None:
    messages.warning(f"Damaged shards left out: {shards}. Run `pipeline cache verify --cache {cache}`, then `extract`.")
    raise typer.Exit(options.SOME_ITEMS_FAILED)
