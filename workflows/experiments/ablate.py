"""Train and score every cell of a grid that is not finished yet, from a cache that is already filled."""

from pathlib import Path

from storage.cache.reader import Cache
from storage.errors import PipelineError
from workflows.experiments.grid.cells import plan_cells, warn_of_languages
from workflows.experiments.grid.corpora import Corpora, locate, locate_cache
from workflows.experiments.grid.encoder_sets import with_sets
from workflows.experiments.grid.jobs import Execution
from workflows.experiments.grid.keys import Grid
from workflows.experiments.grid.report import AblationReport, Draw, ResultsFolder
from workflows.experiments.grid.rows import rows_of, with_present_tests
from workflows.experiments.grid.running import CELL_STAGES, run_cells
from workflows.experiments.grid.settings_file import blaming, read_settings


def run_grid(
    grid: str | Path,
    *,
    out: str | Path | None,
    cache: str | Path | None,
    preset: str | None,
    format: str | None,
    encoding: str | None,
    overwrite: bool,
    execution: Execution,
    draw: Draw,
) -> AblationReport:
    """The work of `pipeline.ablate`, which explains the arguments."""
    path = Path(grid).expanduser().absolute()
    file = read_settings(path, Grid)
    corpora = Corpora(path.parent, format, encoding)
    with blaming(path):
        rows = with_present_tests(rows_of(file, path.parent, preset), corpora)
        if cache is None:
            if file.cache is None:
                raise PipelineError('There is no cache. Add `cache = "DIR"` at the top of the file, or give --cache.')
            cache = locate_cache(file.cache, path.parent)
    opened = Cache(cache)

    out = locate(file.out or f"runs/{path.stem}", path.parent) if out is None else locate(str(out), Path.cwd())
    folder = ResultsFolder(out, path, overwrite=overwrite, draw=draw)
    folder.claim()

    rows = [with_sets(row, corpora, opened) for row in rows]
    cells = plan_cells(rows, file.seeds, corpora, opened, folder)
    warn_of_languages(cells)
    return run_cells(cells, opened, folder, CELL_STAGES, execution)
