import numpy as np
import pytest

from evigate.inference.encoder import load
from evigate.inference.models import Models
from evigate.inference.tasks import entailment

MODELS = Models()
PAIR = "The fee is 0.3% a year, and it is charged monthly. " * 12, "What is the fee?"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("job", "reference"), MODELS.by_job().items())
def test_the_graph_computes_what_transformers_does(job, reference):
    import torch
    import transformers

    name, _, revision = reference.partition("@")
    heads = {"reader": "AutoModelForQuestionAnswering", "embeddings": "AutoModel"}
    head = getattr(
        transformers,
        heads.get(job.removeprefix("multilingual_"), "AutoModelForSequenceClassification"),
    )
    model = head.from_pretrained(name, revision=revision, dtype=torch.float32)
    inputs = transformers.AutoTokenizer.from_pretrained(name, revision=revision)(
        *PAIR, return_tensors="pt"
    )
    with torch.no_grad():
        outputs = model(**inputs)
    expected = torch.stack(outputs[:2], -1) if job == "reader" else outputs[0]

    encoding, (computed,) = load(reference, quantize=False).run(*PAIR)

    assert encoding.ids == inputs["input_ids"][0].tolist()
    np.testing.assert_allclose(computed, expected[0].numpy(), atol=2e-3)


@pytest.mark.parametrize(
    ("model", "premise", "same", "opposite", "at_least"),
    [
        (
            MODELS.entailment,
            "You must not lift weights.",
            "Lifting is forbidden.",
            "You must lift weights.",
            0.9,
        ),
        (
            MODELS.multilingual_entailment,
            "孕妇禁止服用此药。",
            "孕妇不能吃这种药。",
            "孕妇可以服用此药。",
            0.8,  # at full precision this model gives 0.84
        ),
    ],
)
def test_eight_bit_weights_keep_a_contradiction(model, premise, same, opposite, at_least):
    assert entailment(model, premise, same).entails > 0.9
    assert entailment(model, premise, opposite).contradicts > at_least
