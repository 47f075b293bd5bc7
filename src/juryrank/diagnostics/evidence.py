"""A jury's verdicts, laid out once for every diagnostic."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from juryrank.diagnostics.estimates import Clusters
from juryrank.diagnostics.favours import Favours
from juryrank.diagnostics.habits import cell_clusters
from juryrank.diagnostics.kinship import Kinship
from juryrank.fitting.coded import Coded
from juryrank.fitting.encoding import Names
from juryrank.fitting.labelled import coded_labels
from juryrank.judgements import Judgements, Labels
from juryrank.maths.arrays import Floats
from juryrank.maths.design import Design, Verdicts, pool
from juryrank.maths.leanings import Leanings, learn_leanings, level
from juryrank.maths.opinions import Opinions, coverage, fair_margins, opinions_of
from juryrank.maths.shards import Shards


@dataclass(frozen=True)
class Evidence:
    judgements: Judgements
    labels: Labels | None
    names: Names
    design: Design

    @staticmethod
    def of(judgements: Judgements, labels: Labels | None = None) -> Evidence:
        table = judgements.table
        coded = Coded.of(judgements, all(x in table and table[x].count() for x in _LENGTHS))
        design = Design.of(Verdicts.concatenate(list(coded.shards)), coded.names.sizes)
        return Evidence(judgements, labels, coded.names, design)

    @cached_property
    def clusters(self) -> Clusters:
        return cell_clusters(self.design)

    @cached_property
    def leanings(self) -> Leanings:
        return learn_leanings(Shards.of([self.design.verdicts]), self.design.sizes)

    @cached_property
    def margins(self) -> Floats:
        """Each cell's margin, without its judge's loudness and position bias."""
        return fair_margins(self._levelled, self.leanings)

    @cached_property
    def opinions(self) -> Opinions:
        """By context, or else pooled over contexts."""
        if not self.pooled:
            return self.opinions_by_context
        sizes, verdicts = self.design.sizes, self._levelled.verdicts
        return opinions_of(pool([verdicts.without_contexts(sizes)], sizes), self.leanings)

    @cached_property
    def kinship(self) -> Kinship:
        # Pooled opinions agree wherever systems differ, and so cannot show shared mistakes.
        return Kinship.of(self.opinions_by_context, self.design.sizes.judges)

    @cached_property
    def favours(self) -> Favours:
        names = self.names
        own = names.codes("item", names.judge).cast(pl.Int64).fill_null(-1).to_numpy()
        labelled = None if self.labels is None else coded_labels(self.labels, names)
        return Favours(self.design, self.clusters, self.margins, own, self.pooled, labelled)

    @cached_property
    def _levelled(self) -> Design:
        verdicts = level(self.design.verdicts, self.leanings)
        unchanged = verdicts is self.design.verdicts
        return self.design if unchanged else replace(self.design, verdicts=verdicts)

    @cached_property
    def opinions_by_context(self) -> Opinions:
        return Opinions.of(self.design, self.margins)

    @cached_property
    def pooled(self) -> bool:
        """Whether judges seldom meet in a context, and must be compared across contexts."""
        seen, sizes = coverage(self.opinions_by_context), self.design.sizes
        return min(sizes.contexts, sizes.judges) > 1 and 2 * seen.shared_nodes < seen.nodes


_LENGTHS = ("len_a", "len_b")
