"""One closed decision: a back end's scores, calibrated, and weighed against what is at stake."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from evigate.decisions.backends import Backend, Candidates, Llm, Partial, Plain, Scores
from evigate.decisions.calibration import Calibration
from evigate.decisions.classifier import Classifier
from evigate.decisions.losses import Losses, Move
from evigate.errors import UsageError, describe
from evigate.kernel.record.base import Record
from evigate.support.redaction import safe_description
from evigate.support.threads import run_sync, within

FORMAT = 1
MIN_CALIBRATION_ROWS = 10

Given = Sequence[str] | Candidates


class Choice(Record):
    """`value` is set only if `status` is `decided`. `guess` is the likeliest, for asking the user."""

    status: Literal["decided", "low_confidence", "timeout", "partial", "unavailable"]
    move: Move
    value: str | None = None
    guess: str | None = None
    probability: float | None = None
    calibrated: bool = False
    escalated: bool = False
    detail: str | None = None


class Decision:
    """Picks one of some known candidates, or cannot tell.

    Args:
        backend: A `Classifier`, `ZeroShot`, `Llm`, or `function(text, candidates)`.
        candidates: Names, or a mapping from each name to its description. Default: a classifier's own.
        losses: One table, or one for each candidate.
        stronger: Is asked when escalating is the move of least loss or, without losses, whenever
            this decision cannot tell.
        timeout: Seconds for the back end.
    """

    def __init__(
        self,
        backend: Backend | Callable[..., Any],
        candidates: Given = (),
        *,
        losses: Losses | Mapping[str, Losses] | None = None,
        stronger: Decision | None = None,
        timeout: float = 30,
    ) -> None:
        self.backend = backend if isinstance(backend, Backend) else Plain(backend)
        own = [each for each in backend.labels if each] if isinstance(backend, Classifier) else ()
        self.candidates = _described(candidates or own)
        self.losses, self.stronger, self.timeout = losses, stronger, timeout
        self.calibration: Calibration | None = None

    async def decide(self, text: str, candidates: Given = ()) -> Choice:
        """Which candidate `text` means. A back end that fails gives a `status`, and raises nothing.

        `candidates` replaces the decision's own. Raises `UsageError` if there are none at all.
        """
        if not (among := _described(candidates) or self.candidates):
            raise UsageError("the decision has no candidates; give them here, or when making it")
        try:
            await self.backend.ready()
            scores = await within(self.timeout, self.backend.scores(text, among))
            choice = self.weigh(_checked(scores, among))
        except Exception as error:
            status: Any = "timeout" if isinstance(error, TimeoutError) else "unavailable"
            choice = Choice(
                status="partial" if isinstance(error, Partial) else status,
                move="escalate" if self.stronger else "hold",
                detail=safe_description(error),
            )
        if choice.move == "escalate" and self.stronger:
            return (await self.stronger.decide(text, among)).model_copy(update={"escalated": True})
        return choice

    def decide_sync(self, text: str, candidates: Given = ()) -> Choice:
        """`decide`, for code that has no event loop."""
        return run_sync(self.decide(text, candidates))

    def weigh(self, scores: Scores) -> Choice:
        guess, top = _best(scores)
        curve = self.calibration
        probability = curve.probability(*top) if curve else min(1.0, max(0.0, top[0]))
        table = self.losses.get(guess or "") if isinstance(self.losses, Mapping) else self.losses
        sure = guess is not None and (
            probability >= curve.threshold if curve else probability > 0.5
        )
        move: Move = "escalate" if self.stronger else "clarify"
        if table and guess is not None:
            best = table.best(probability, can_escalate=self.stronger is not None)
            move = best if sure or best != "act" else move
        elif sure:
            move = "act"
        return Choice(
            status="decided" if move == "act" else "low_confidence",
            move=move,
            value=guess if move == "act" else None,
            guess=guess,
            probability=probability,
            calibrated=curve is not None,
        )

    def scores_of(self, texts: Sequence[str]) -> list[Scores]:
        if isinstance(self.backend, Classifier):
            parts = (texts[at : at + 4000] for at in range(0, len(texts), 4000))
            return [scores for part in parts for scores in self.backend.scores_of(part)]

        async def each_in_turn() -> list[Scores]:
            await self.backend.ready()
            return [await self.backend.scores(text, self.candidates) for text in texts]

        return run_sync(each_in_turn())

    def calibrated(
        self,
        examples: Iterable[tuple[str, str | None]],
        *,
        risk: float | None = None,
        confidence: float = 0.95,
    ) -> Decision:
        """A copy whose scores are probabilities.

        Args:
            examples: At least 10 pairs of text and label that the back end has not seen.
            risk: The greatest share of wrong decisions. Without it, the threshold is the most accurate.
            confidence: With which `risk` holds.

        Raises:
            UsageError: There are too few examples, or a share is not between 0 and 1.
        """
        rows = list(examples)
        if len(rows) < MIN_CALIBRATION_ROWS:
            raise UsageError(
                f"there are {len(rows)} calibration rows; give at least {MIN_CALIBRATION_ROWS}"
            )
        if not (0 < confidence < 1 and (risk is None or 0 < risk < 1)):
            raise UsageError("risk and confidence are shares; write them like 0.02 and 0.95")
        found = [_best(scores) for scores in self.scores_of([text for text, _ in rows])]
        right = [
            guess == label is not None for (guess, _), (_, label) in zip(found, rows, strict=True)
        ]
        in_scope = [label is not None for _, label in rows]
        twin = copy.copy(self)
        twin.calibration = Calibration.fit(
            [top for _, top in found], right, in_scope, risk, confidence
        )
        return twin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a fitted classifier and its calibration to `path`: numbers and JSON, never code.

        Raises:
            UsageError: The back end is no `Classifier`.
        """
        from safetensors.numpy import save

        if not isinstance(own := self.backend, Classifier):
            raise UsageError("only a decision on a Classifier has anything to save; fit one")
        about = {"format": FORMAT, "model": own.model, "labels": own.labels, "grams": own.grams}
        about["calibration"] = self.calibration and self.calibration.model_dump()
        arrays = {name: array.copy(order="C") for name, array in own.arrays.items()}
        draft = Path(f"{path}.partial")
        draft.write_bytes(save(arrays, {"evigate.decision": json.dumps(about)}))
        draft.replace(path)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        losses: Losses | Mapping[str, Losses] | None = None,
        stronger: Decision | None = None,
        timeout: float = 30,
    ) -> Decision:
        """The decision saved at `path`. `losses`, `stronger` and `timeout` are as for a new one.

        Raises:
            UsageError: The file is no fitted decision, or is of a newer format.
        """
        from safetensors import safe_open

        try:
            with safe_open(os.fspath(path), "numpy") as file:
                about = json.loads(file.metadata()["evigate.decision"])
                arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        except Exception as error:
            raise UsageError(
                f"{path} is no fitted decision ({describe(error)}); `evigate calibrate` makes one"
            ) from None
        if about["format"] > FORMAT:
            raise UsageError(f"{path} has the newer format {about['format']}; upgrade evigate")
        backend = Classifier(about["model"], about["labels"], about["grams"], arrays)
        loaded = cls(backend, losses=losses, stronger=stronger, timeout=timeout)
        loaded.calibration = about["calibration"] and Calibration(**about["calibration"])
        return loaded

    def identity(self) -> dict[str, Any]:
        tables = self.losses if isinstance(self.losses, Mapping) else {"": self.losses}
        return self.backend.identity() | {
            "candidates": dict(self.candidates),
            "calibration": self.calibration and self.calibration.model_dump(mode="json"),
            "losses": {
                name: each and each.model_dump(mode="json") for name, each in tables.items()
            },
            "stronger": self.stronger and self.stronger.identity(),
            "timeout": self.timeout,
        }

    def most_cost(self, text: str) -> tuple[int, Decimal]:
        tokens, money = self.stronger.most_cost(text) if self.stronger else (0, Decimal(0))
        if isinstance(self.backend, Llm):
            own = self.backend.chat.most_cost(self.backend.prompt(text, self.candidates))
            return tokens + own[0], money + own[1]
        return tokens, money


def _described(given: Given) -> Candidates:
    return dict(given) if isinstance(given, Mapping) else dict.fromkeys(given, "")


def _checked(scores: Scores, candidates: Candidates) -> Scores:
    if odd := (scores.keys() - {None}) ^ candidates.keys():
        raise Partial(f"its scores do not match the candidates: {min(map(str, odd))}")
    return scores


def _best(scores: Scores) -> tuple[str | None, tuple[float, float]]:
    """The leader, with its score and the runner-up's. Where "cannot tell" leads, nothing scores."""
    first, *rest = sorted(scores, key=lambda name: -scores[name])
    second = scores[rest[0]] if rest else 0.0
    return first, (0.0, scores[first]) if first is None else (scores[first], second)
