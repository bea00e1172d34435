import sqlite3
from contextlib import closing
from pathlib import Path

from provider import calls, fails, says
from servers import free_port
from support import STOP, python, write

from evigate.inference.models import Models

CONFIG = """
agent = {{ model = "openai:mock", judge = "quote" }}
sources.guide = {{ type = "documents", path = "docs" }}
sources.live = {{ type = "metrics", url = "http://127.0.0.1:{port}" }}
sources.shop = {{ type = "sql", path = "shop.db", queries.mine.sql = "SELECT * FROM {table} WHERE who = :subject" }}
actions.book.function = "tools:book"
"""


def test_each_part_gets_one_line_and_nothing_is_written(cli, provider):
    write("docs/guide.md", STOP)
    write("tools.py", "def book(key): open('booked', 'w')")
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("CREATE TABLE orders (who)")
    write("evigate.toml", CONFIG.format(port=free_port(), table="ordrs"))
    provider.replies = [fails(401, "Incorrect API key")]

    done = cli("doctor")
    lines = dict(line.split(": ", 1) for line in done.out.splitlines())

    assert done.status == 1 and list(lines) == [
        "ok    store", "FAIL  model openai:mock", "ok    source guide", "FAIL  source live", "FAIL  source shop", "ok    action book",
    ]  # fmt: skip
    assert all("; " in said for part, said in lines.items() if part.startswith("FAIL"))
    assert "API key" in lines["FAIL  model openai:mock"] and "ordrs" in lines["FAIL  source shop"]
    assert not Path("booked").exists() and not Path(".evigate").exists()


def test_a_sound_set_up_passes(cli, provider):
    write("docs/guide.md", STOP)
    provider.replies = [calls(("open_gap", {"question": "When is lunch?"}))]
    done = cli("doctor", "--docs", "docs", "--model", "openai:mock", "--judge", "quote", "--json")
    assert done.status == 0 and [each["ok"] for each in done.json()] == [True] * 3


def test_a_planner_that_never_calls_a_tool_fails_and_the_same_model_passes_as_judge(cli, provider):
    write("docs/guide.md", STOP)
    provider.replies = [says("ok")]
    done = cli("doctor", "--docs", "docs", "--model", "openai:mock", "--judge", "openai:mock")
    assert "FAIL  model openai:mock: it answers, but called no tool" in done.out
    assert done.status == 1 and "ok    judge openai:mock" in done.out


def test_models_are_prepared_from_a_hugging_face_cache_with_no_network(monkeypatch, tmp_path):
    """This repository has no tokenizer.json, so the cache cannot show that it is complete."""
    from huggingface_hub import hf_hub_download

    name, _, revision = Models().reader.partition("@")
    for file in ("config.json", "vocab.json", "merges.txt", "model.safetensors"):
        hf_hub_download(name, file, revision=revision)
    jobs = "\n".join(f'{job} = "{Models().reader}"' for job in Models().by_job())
    write("evigate.toml", f"[models]\n{jobs}")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("EVIGATE_CACHE", str(tmp_path / "cache"))
    done = python("-m", "evigate", "download")
    assert done.status == 0 and len(list(tmp_path.glob("cache/models/*/model.onnx"))) == 1, done.err
