"""Write a report again from what is stored."""

from pathlib import Path

from factloom.read.files import PathLike
from factloom.reports.comparison_page import write_comparison_report, write_runs_report
from factloom.reports.run_page import write_run_report
from factloom.run.comparisons import ComparisonFiles


def report(run: PathLike, *others: PathLike, out: PathLike | None = None) -> Path:
    """Write the HTML report of a run, of a comparison's folder, or of several runs side by side.

    Returns its path: `out`, or else the folder's report.html, or ./comparison.html for several.
    """
    folder, path = Path(run), None if out is None else Path(out)
    if others:
        return write_runs_report(path or Path("comparison.html"), [folder, *map(Path, others)])
    comparison = ComparisonFiles(folder)
    if comparison.json.exists():
        return write_comparison_report(comparison, path or comparison.report)
    return write_run_report(folder, path)
