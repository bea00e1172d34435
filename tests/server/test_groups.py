"""In the service, an asker's groups are those of their token."""

from support import write

ROWS = (
    "topic,text,restricted_to\ndate,The bonus is paid in March.,\npay,The bonus is 9000 euros.,hr\n"
)


def test_a_token_carries_its_groups(cli, serve):
    write("docs/pay.csv", ROWS)
    member = cli("token", "hana", "--group", "HR", "--store", "runs.db").out.strip()
    people = [("uma", "user", "default"), ("rita", "reviewer", "default")]
    with serve("runs.db", people, "--docs", "docs", "--judge", "quote") as desk:

        def all_that_is_told(who):
            run = desk.send(who, "runs?wait=60", {"question": "When is the bonus paid?"}).json()
            paths = [f"/evidence/{run['citations'][0]['id']}", "/events", "/trace"]
            return str([run, *(desk.send(who, f"runs/{run['run_id']}{x}").text for x in paths)])

        assert "9000" in all_that_is_told(member)
        for who in "uma", "rita":
            told = all_that_is_told(who)
            assert "March" in told and "9000" not in told and '"hr"' not in told
        assert desk.send("uma", "runs", {"question": "Bonus?", "groups": ["hr"]}).status_code == 422
    assert "hr" in cli("token", "--store", "runs.db").out
