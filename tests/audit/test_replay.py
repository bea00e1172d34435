import json
import shutil
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support import one_clear_line, write

QUESTION = "How long is the notice period?"
POLICY = '[agent]\njudge = "quote"\n[sources.docs]\ntype = "documents"\npath = "docs"\n'


def document(version, days=30):
    write(
        "docs/notice.md",
        f"---\nversion: {version}\n---\n# Notice\n\nThe notice period is {days} days.\n",
    )


def asked(cli, extra="", *flags):
    write("evigate.toml", POLICY + extra)
    return cli("ask", QUESTION, "--json", *flags).json()


def test_a_counterfactual_shows_the_gate_that_flips(cli):
    document("v3")
    result = asked(cli, 'versions = ["v2"]')
    write("next.toml", POLICY + 'versions = ["v2", "v3"]')
    found = cli("replay", "last", "--config", "next.toml", "--json").json()
    assert found["config_id"] != found["recorded_config_id"] == result["config_id"]
    assert (found["recorded_outcome"], found["outcome"], found["matches"]) == (
        "ABSTAIN",
        "undetermined",
        False,
    )
    assert [(x["kind"], x["recorded"], x["replayed"]) for x in found["differences"]] == [
        ("gate", "source_version_not_approved", "admissible")
    ]
    shutil.rmtree("docs")
    assert "ABSTAIN → ALLOW_DEGRADED" in cli("replay", "--config", "next.toml", "--rejudge").out
    assert cli("trace", "last", "--json").json()["head"] == result["head"]


def test_a_stricter_policy_is_determined_from_the_record(cli):
    document("v3")
    asked(cli)
    found = cli(
        "replay", "last", "--config", write("next.toml", POLICY + 'versions = ["v4"]'), "--json"
    )
    assert (found.status, found.json()["outcome"]) == (0, "ABSTAIN")


def test_a_replay_uses_the_version_that_the_run_used(cli):
    document("v3")
    asked(cli)
    document("v8", 90)
    found = cli("replay", "last", "--json").json()
    assert (found["matches"], found["fidelity"]) == (True, "exact_snapshot")


def test_references_are_fetched_again_or_marked_as_substitutes(cli):
    document("v3")
    write("docs/other.md", "A notice board hangs in the xylophone room.")
    asked(cli, 'excerpts = "references"')
    assert b"xylophone" not in b"".join(file.read_bytes() for file in Path(".evigate").iterdir())
    found = cli("replay", "last", "--json").json()
    assert (found["matches"], found["fidelity"]) == (True, "version_resolvable")
    document("v8", 90)
    found = cli("replay", "last", "--json").json()
    assert (found["matches"], found["fidelity"], found["degraded"]) == (
        False,
        "current_substitute",
        True,
    )


def test_a_replay_notices_a_kernel_that_decides_otherwise(cli, monkeypatch):
    document("v3")
    asked(cli)
    monkeypatch.setattr(
        "evigate.kernel.rules.admissibility.GATES", {"source_not_approved": lambda _: ""}
    )
    done = cli("replay", "last")
    assert done.status == 1 and "admissible → source_not_approved" in done.out


@pytest.mark.parametrize("what", [["--subject", "zygote-7"], ["first"]])
def test_erased_text_is_gone_from_the_file_and_the_chain_verifies(cli, what):
    document("v3")
    flags = ["--subject", "zygote-7", "--conversation", "c"]
    first = asked(cli, "", *flags)["run_id"]
    cli("ask", "hello", *flags)
    other = cli("ask", "hello", "--json").json()["run_id"]
    erased = cli("erase", *[first if each == "first" else each for each in what], "--json").json()[
        "erased"
    ]
    stored = b"".join(file.read_bytes() for file in Path(".evigate").iterdir())
    assert len(erased) == 2 and other not in erased
    assert not [word for word in (b"notice period", b"zygote", b"notice.md") if word in stored]
    assert [
        cli(*each).status
        for each in (["verify"], ["trace", first], ["runs"], ["stats"], ["replay"])
    ] == [0] * 5
    assert cli("replay", first, "--json").json()["outcome"] == "undetermined"


def test_an_export_verifies_and_replays_elsewhere(cli):
    document("v3")
    asked(cli)
    for name in ("ours", "theirs"):
        key = Ed25519PrivateKey.generate()
        write(
            name, key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
        )
        write(
            f"{name}.pub",
            key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo),
        )
    cli("export", "last", "--out", "run.json", "--sign", "ours")
    for folder in ("docs", ".evigate"):
        shutil.rmtree(folder)
    assert (
        cli("verify", "run.json", "--key", "ours.pub").status
        == cli("replay", "run.json").status
        == 0
    )
    one_clear_line(cli("verify", "run.json", "--key", "theirs.pub"), "not signed", status=1)
    write("run.json", Path("run.json").read_text().replace("30 days", "90 days"))
    assert cli("verify", "run.json").status == 1
    one_clear_line(cli("verify", write("other.json", json.dumps({"a": 1}))), "no exported run")


def test_stats_attribute_what_fell_short(cli):
    document("v3")
    refused = asked(cli, 'versions = ["v2"]')
    write("evigate.toml", POLICY)
    cli("ask", "Who owns the zebra?")
    found = cli("stats", "--json").json()
    assert found["attribution"] == {"knowledge_missing": 1, "policy_refused": 1}
    assert (
        found["rejections"] == {"source_version_not_approved": 1}
        and found["latency"]["declined"]["runs"] == 2
    )
    assert cli("stats", "--config-id", refused["config_id"], "--json").json()["runs"] == 1
    assert cli("stats", "--until", "2020-01-01", "--json").json()["runs"] == 0
