import pytest

from evigate.text.dates import parse_period
from evigate.text.holdings import unsupported_parts
from evigate.text.sentences import sentences


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3 sets", "three sets"), ("3 sets", "三组"), ("1,000", "1000"), ("0.3%", "0.30%"),
        ("10万", "100,000"), ("百分之三", "3 percent"), ("1.5 million", "一百五十万"),
        ("$5", "5 dollars"), ("twice", "2 times"), ("a year", "12 months"), ("１２０", "120"),
        ("1 March 2026", "2026年3月1日"), ("twenty-five", "二十五"), ("0.5 g", "500 mg"),
    ],
)  # fmt: skip
def test_figures_compare_as_values(one, other):
    assert unsupported_parts(one, [other]) == unsupported_parts(other, [one]) == []


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ("30 days", "30 weeks"), ("5 mg", "5 g"), ("$5", "5元"), ("0.3%", "3%"), ("5", "-5"),
        ("3 days", "3 to 5 weeks"), ("2026-03-01", "2026-01-03"), ("10", "100"), ("四组", "三组"),
        ('"never again"', "not again"),
    ],
)  # fmt: skip
def test_a_different_figure_is_caught(claim, evidence):
    assert unsupported_parts(claim, [evidence]) != []


@pytest.mark.parametrize(
    "claim", ["One of them helps.", "这一般十分有效。", "2. Rest.", "Use SHA256."]
)
def test_words_that_only_look_like_figures_need_no_support(claim):
    assert unsupported_parts(claim, ["Nothing."]) == []


@pytest.mark.parametrize(
    "text", ["2026-03-01", "2026/3/1", "2026年3月1日", "1 March 2026", "Mar 1, 2026", "01-Mar-2026",
             "20260301", "2026-03-01T09:00:00Z", "二〇二六年三月一日"],
)  # fmt: skip
def test_dates_in_usual_spellings(text):
    assert str(parse_period(text)) == "2026-03-01"


def test_sentences():
    text = (
        "Dr. A. Lee said so, e.g. Monday. Do not\nlift 2.5 kg.\n- one\n- two\n\n你好。他说：“好。”"
    )
    assert [each.text for each in sentences(text)] == [
        "Dr. A. Lee said so, e.g. Monday.", "Do not\nlift 2.5 kg.", "- one", "- two", "你好。", "他说：“好。”",
    ]  # fmt: skip
