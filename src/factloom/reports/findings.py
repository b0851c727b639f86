"""A comparison for a benchmark that has measures of its own, in place of scored answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from factloom.reports.comparison import mean_costs
from factloom.run.folder import Run, RunFiles
from factloom.run.records import ArmSummary, Chart, Comparison, Measure, StoredTable
from factloom.run.settings import Scorer

Runs = Mapping[str, Mapping[int, RunFiles]]
"""Finished runs, by arm and seed."""


@dataclass(frozen=True)
class Findings:
    measures: Mapping[str, Mapping[str, Measure]]
    """By arm and name."""
    tables: Sequence[StoredTable]
    charts: Sequence[Chart] = ()

    def comparison(
        self, title: str, notes: Sequence[str], runs: Runs, scorer: Scorer = "squad"
    ) -> Comparison:
        arms = {}
        for arm, measures in self.measures.items():
            by_seed = runs.get(arm, {})
            costs = mean_costs([Run(files.path).results for files in by_seed.values()])
            means = {name: measure.value for name, measure in measures.items()} | costs
            arms[arm] = ArmSummary(seeds=list(by_seed) or [0], means=means, measures=dict(measures))
        tables, charts = list(self.tables), list(self.charts)
        return Comparison(
            title=title, notes=list(notes), arms=arms, tables=tables, charts=charts, scorer=scorer
        )
