import json
import random
from pathlib import Path

from support import HANDBOOK, ROOT, one_clear_line, write

from evigate import Config
from evigate.evaluation.cases import Case
from evigate.evaluation.tuning import Example, Option, tune
from evigate.judges.local.fitted import AnswerWeights

SUITE = ROOT / "benchmarks" / "suites" / "office-en"


def test_tuning_writes_a_file_that_the_configuration_names_and_hashes(cli):
    write("cases.jsonl", "".join((SUITE / "cases.jsonl").read_text().splitlines(True)[::3]))
    write("evigate.toml", "agent = { tuned = 'evigate-tuned.json', max_risk = 0.2 }")
    done = cli("tune", "cases.jsonl", "--docs", SUITE / "docs", "--html", "curve.html")
    assert done.status == 0 and "coverage" in done.out and "<svg" in Path("curve.html").read_text()
    first, tuned = Config.load().id, json.loads(Path("evigate-tuned.json").read_text())
    question = ["ask", "How long is the notice period?", "--docs", HANDBOOK, "--json"]
    assert cli(*question).json()["outcome"] == "AUTO"
    tuned["answers"]["en"]["thresholds"] = {"0.2": 1.0}
    write("evigate-tuned.json", json.dumps(tuned))
    assert Config.load().id != first and cli(*question).json()["outcome"] == "ABSTAIN"
    write("evigate-tuned.json", "[]")
    one_clear_line(cli(*question), "evigate-tuned.json")


def test_with_too_few_cases_it_says_how_many_it_needs(cli):
    done = cli("tune", ROOT / "examples" / "cases.jsonl", "--docs", HANDBOOK)
    one_clear_line(done, "too few cases", "about 99 cases")
    assert not Path("evigate-tuned.json").exists()


def drawn(count, seed):
    """Cases in which one signal tells right from wrong, and the shipped weights barely use it."""
    draw, names = random.Random(seed), AnswerWeights.shipped().answers["en"].weights
    case = Case(id="", question="Why?", expect={"answers": ["right"]})
    for _ in range(count):
        signals = {name: draw.gauss(0, 0.2) for name in names} | {"long": draw.gauss(0, 1)}
        text = "right" if signals["long"] + draw.gauss(0, 0.5) < 0 else "wrong"
        yield Example(case, [[Option("en", signals, text, "")]])


def test_with_enough_cases_the_weights_move_and_the_bound_holds_on_new_ones():
    weights, (report,) = tune(list(drawn(1000, seed=1)), 0.1, 0.9)
    model = weights.answers["en"]
    choices = ((example, *example.choice(model)) for example in drawn(4000, seed=2))
    right = [x.is_right(chosen) for x, chance, chosen in choices if chance >= model.threshold(0.1)]
    assert report.weights_fitted and len(right) > 1200 and sum(right) / len(right) > 0.9
