"""Say what the robust method made of the judges."""

import numpy as np
import polars as pl

from juryrank.fitting.encoding import Names
from juryrank.fitting.fit import Convergence, Fit, some
from juryrank.maths.arrays import Floats
from juryrank.maths.jury import Jury
from juryrank.maths.newton import Skills
from juryrank.maths.robust import Sigmas
from juryrank.maths.shards import Shards

_IGNORED_WEIGHT = 0.02
_NOTABLE_OFFSET = 0.25


def _judge_table(names: Names, jury: Jury, sigmas: Sigmas) -> pl.DataFrame:
    folds, trust, leanings = names.sizes.folds, jury.trust, jury.leanings
    share, replicates = (
        _shares(weight, jury.verdicts) for weight in (jury.weight, jury.replicates)
    )
    # Within 1% of Student's 97.5% point from 3 degrees of freedom up, without importing SciPy.
    quantile = 1.96 + 2.37 / (folds - 1) + 4 / (folds - 1) ** 2
    weight_reach = quantile * replicates[:folds].std(axis=0) * np.sqrt(folds - 1)
    sigma_reach = quantile * sigmas.log_influence[:folds].std(axis=0, ddof=1) * np.sqrt(folds)
    sigma_reach = np.exp(np.minimum(sigma_reach, 20))
    columns = {
        "sigma": sigmas.values,
        "weight": share,
        "verdicts": jury.verdicts,
        "sigma_low": sigmas.values / sigma_reach,
        "sigma_high": sigmas.values * sigma_reach,
        "weight_low": np.maximum(share - weight_reach, 0),
        "weight_high": np.minimum(share + weight_reach, 1),
        "informative": trust.informative,
        "corroboration": trust.corroboration,
        "steadiness": trust.steadiness,
        "redundancy": trust.redundancy,
        "position_offset": leanings.shift + leanings.offset,
    }
    return names.judge.to_frame().with_columns(**columns).fill_nan(None)


def robust_fit(names: Names, jury: Jury, sigmas: Sigmas, skills: Shards[Skills]) -> Fit:
    fit = Fit(skills, Convergence.of(skills), _judge_table(names, jury, sigmas))
    ignored = (jury.weight < _IGNORED_WEIGHT) & (jury.trust.informative < 0.5)
    if ignored.any():
        judges = some(map(repr, names.judge.filter(ignored)))
        fit.notes.append(f"Almost no weight for {judges}: no agreement with the other judges.")
    biased = np.abs(jury.leanings.shift + jury.leanings.offset) > _NOTABLE_OFFSET
    if biased.any():
        judges = some(map(repr, names.judge.filter(biased)))
        fit.notes.append(f"Allowed for the position bias of {judges}.")
    if jury.contradicted:
        fit.cautions.append(
            "The labels contradict the jury, however its judges are weighted. Labels only choose "
            "among judges, so these scores still follow the jury. Check the direction of p."
        )
    return fit


def _shares(weight: Floats, verdicts: Floats) -> Floats:
    influence = weight * verdicts
    return influence / influence.sum(axis=-1, keepdims=True)
