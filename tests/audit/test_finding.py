"""Finding runs by what people type."""

import pytest


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
async def test_a_search_forgives_how_a_word_is_written(cli, runtime, store):
    def found(*words):
        return [row["run_id"] for row in cli("runs", *words, "--store", store, "--json").json()]

    made = runtime()
    cafe = await made.start("Isn’t the CAFÉ in the hotel open?", subject="Zoë")
    plain = await made.start("It's a cafe 请删除 OB404", subject="bob")
    for words in ["hotel,"], ["isn't"], ["(open?)"], ["zoe"], [cafe.id], [cafe.id[2:9], "hotel"]:
        assert found(*words) == [cafe.id], words
    assert found("It’s") == found("BOB") == found("删除ob404") == [plain.id]
    assert found("cafe") == found("café") == [plain.id, cafe.id]
    assert found(cafe.id[5:]) == found(cafe.id, "bob") == []
