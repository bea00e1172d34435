"""Fit the decision to answer, and validate it by leaving a whole suite out. `ask.py` runs this."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from common import logistic
from sklearn.linear_model import LogisticRegression

from evigate.evaluation.tuning import Example, Option
from evigate.judges.local.fitted import Logistic, Pairing, log_odds

RISKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
EVERYDAY = {
    "en": ["staff-en", "terms-en", "manual-en", "health-en"],
    "zh": ["law-zh", "manual-zh"],
}


class Trial(NamedTuple):
    suite: str
    example: Example
    is_near: bool  # whether an abstention would show the answer

    def is_right(self, chosen: list[Option]) -> bool:
        """The two quiz suites are scored on the first 400 characters."""
        if self.suite.startswith(("squad", "cmrc")):
            chosen = [chosen[0]._replace(text=" ".join(option.text for option in chosen)[:400])]
        return self.example.is_right(chosen)


class Recipe(NamedTuple):
    signals: str
    strength: float
    shares: dict[str, float]  # the suites that it learns from, and what a case of each weighs
    sets_thresholds: list[list[str]]  # groups of suites. The risk has to hold in each
    # The part of `max_risk` that a threshold may use. Where one suite both fits and sets it, no
    # other folder has borne it out, and half is kept back.
    allowance: float = 1.0


_EN, _ZH = (dict.fromkeys(suites, 1.0) for suites in EVERYDAY.values())
_ENGLISH = Recipe(
    "lead sentence_lead answerable reader_sure reader_typed passage_similarity sentence_similarity "
    "passage_match passage_weakest far_miss sentence_match count_lacked name_lacked holds_all "
    "has_type long heading_asks leans leaning_relevance",
    0.3,
    _EN | {"followups-en": 0.5, "office-en": 0.4, "clapnq-en": 0.4, "squad-en": 0.03},
    [[suite] for suite in (*_EN, "office-en")],
)
RECIPES: dict[Pairing, Recipe] = {
    "en": _ENGLISH,
    "zh": Recipe(
        "sentence_relevance mean_lead sentence_match name_lacked holds_all has_type yes_or_no "
        "length heading_asks leans count_lacked runs_up_to focus_lacked",
        0.3,
        _ZH | {"office-zh": 1, "cmrc-zh": 0.03},
        [[suite] for suite in (*_ZH, "office-zh")],
    ),
    "across": Recipe(
        "sentence_relevance mean_lead sentence_match",
        0.3,
        _EN | _ZH,
        [[*_EN, *_ZH]],  # each has too few such questions
    ),
    "en-reference": Recipe(
        "reader relevance lead sentence_lead answerability has_type sentence_weakest",
        0.3,
        _EN | {"squad-en": 1, "followups-en": 1},
        [["squad-en"]],
        0.5,
    ),
    "en-lookup": _ENGLISH._replace(sets_thresholds=[["clapnq-en"]]),
    "zh-reference": Recipe(
        "sentence_relevance lead runs_up_to runs_on_from sentence_lacks has_type sentence_match",
        0.3,
        _ZH | {"cmrc-zh": 1},
        [["cmrc-zh"]],
        0.5,
    ),
}
# A model with few cases of its own also learns from those of its neighbours.
_ALSO: dict[Pairing, list[Pairing]] = {
    "en": ["en-reference", "en-lookup"],
    "en-lookup": ["en", "en-reference"],
    "zh": ["zh-reference"],
}


def _is_for(pairing: Pairing, trial: Trial) -> bool:
    return trial.example.pairing in (pairing, *_ALSO.get(pairing, ()))


def _weights(pairing: Pairing, trials: list[Trial]) -> Logistic:
    recipe = RECIPES[pairing]
    rows = [
        (
            {name: option.signals[name] for name in recipe.signals.split()},
            trial.is_right([option]),
            share,
        )
        for trial in trials
        if _is_for(pairing, trial) and len(trial.example.parts) == 1
        if (share := recipe.shares.get(trial.suite))
        for option in trial.example.parts[0]
        if option.pairing == trial.example.pairing
    ]
    signals, right, shares = zip(*rows, strict=True)
    return Logistic(**logistic(signals, right, recipe.strength, shares), thresholds={})


def _fold(pairing: Pairing, trial: Trial) -> str:
    """A suite. A language has one suite of whole questions on reference prose, split by document."""
    if pairing.endswith("reference") and [trial.suite] in RECIPES[pairing].sets_thresholds:
        return str(sum(trial.example.parts[0][0].document.encode()) % 8)
    return trial.suite


def held_out(pairing: Pairing, trials: list[Trial]) -> dict[int, tuple[float, bool]]:
    """For each trial, its probability and whether it is right, by weights that never saw its fold."""
    folds = defaultdict(list)
    for at, trial in enumerate(trials):
        if _is_for(pairing, trial):
            folds[_fold(pairing, trial)].append(at)
    found = {}
    for name, own in folds.items():
        model = _weights(
            pairing, [trials[at] for x, fold in folds.items() if x != name for at in fold]
        )
        for at in own:
            chance, chosen = trials[at].example.choice(model)
            found[at] = chance, trials[at].is_right(chosen)
    return found


def _thresholds(answers: list[tuple[float, bool]], allowance: float) -> dict[float, float]:
    """From a smooth curve of error against probability: counts of a few errors jump about."""
    likely = [answer for answer in answers if answer[0] >= 0.05]  # the rest would bend the curve
    chances, right = zip(*sorted(likely, reverse=True), strict=True)
    odds = [[log_odds(chance)] for chance in chances]
    wrong = LogisticRegression(C=100).fit(odds, right).predict_proba(odds)[:, 0] / allowance
    expected = np.cumsum(wrong) / np.arange(1, len(chances) + 1)
    return {
        risk: round(float(min(np.array(chances)[expected <= risk], default=1 - risk / 10)), 3)
        for risk in RISKS
    }


def fit(pairing: Pairing, trials: list[Trial]) -> Logistic:
    """Weights from all the suites, and thresholds that hold in the worst suite that was left out."""
    recipe, found = RECIPES[pairing], held_out(pairing, trials)
    own = {at: answer for at, answer in found.items() if trials[at].example.pairing == pairing}
    by_group = [
        _thresholds(
            [answer for at, answer in own.items() if trials[at].suite in group], recipe.allowance
        )
        for group in recipe.sets_thresholds
    ]
    thresholds = {risk: max(least[risk] for least in by_group) for risk in RISKS}
    return _weights(pairing, trials).model_copy(update={"thresholds": thresholds})
