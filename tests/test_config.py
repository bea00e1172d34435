import pytest
from support import one_clear_line, write

from evigate import Config

TOOLS = "def search(query, top_k):\n    return []\n"
WIKI = '[sources.wiki]\ntype = "python"\nfunction = "tools:search"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[budget]\natempts = 2", ["'budget.atempts'", "did you mean 'attempts'"]),
        ("[budgets]\nattempts = 2", ["did you mean 'budget'"]),
        (WIKI + "timout = 1", ["'sources.wiki.timout'", "did you mean 'timeout'"]),
        ("budget.attempts = -1", ["budget.attempts is -1"]),
        ("budget.attempts = ", ["not valid TOML", "line 1"]),
        (WIKI.replace("python", "pyhton"), ["sources.wiki", "documents"]),
        (WIKI.replace("search", "serch"), ["did you mean 'search'"]),
        (WIKI.replace("tools", "absent"), ["cannot import absent"]),
        (WIKI + 'channel = "knowlege"', ["did you mean 'knowledge'"]),
        (WIKI + 'fact_type = "user"', ["knowledge channel holds general facts"]),
        ('kinds.user_information.channels = ["knowledge"]', ["general knowledge cannot serve"]),
        ('rules.a.when = "age >"', ["not valid CEL"]),
        ('facts.age.question = "Age?"\nrules.a.when = "aeg > 3"', ["did you mean 'age'"]),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, text, words):
    write("tools.py", TOOLS)
    write("evigate.toml", text + "\n")
    one_clear_line(cli("start", "Why?"), *words)


def test_identity_follows_behaviour_and_not_place_or_layout():
    def identity(folder, config=WIKI, tools=TOOLS):
        write(f"{folder}/tools.py", tools)
        return Config.load(write(f"{folder}/evigate.toml", config)).id

    same = {
        identity("a"),
        identity("b", "# note\n" + WIKI),
        identity("c", tools="# note\n" + TOOLS),
    }
    different = {
        identity("d", WIKI + "retries = 1"),
        identity("e", tools=TOOLS.replace("[]", "['x']")),
    }
    assert (len(same), len(same | different)) == (1, 3)
