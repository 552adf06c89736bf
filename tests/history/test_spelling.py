from hypothesis import given, settings
from hypothesis import strategies as st

from agents.history.spelling import LEADS, SINGLE, _code, fold, merge, passage, spell, widen

texts = st.text(st.sampled_from("aB 1%_'\"\\退款ЖжΣςé한🎉\n"), max_size=12) | st.text(max_size=8)
seeded = settings(derandomize=True, max_examples=300, deadline=None)


@seeded
@given(texts, texts)
def test_a_term_is_in_the_spelling_exactly_when_it_is_in_the_text(text, term):
    assert (spell(term) in spell(text)) == (fold(term) in fold(text))


@seeded
@given(texts, st.integers(0, 12), st.integers(1, 4))
def test_the_index_is_asked_for_something_that_the_passage_has(text, start, length):
    term = spell(fold(text)[start : start + length])
    if len(term) > 1 and term in passage([text]):
        assert any(len(wider) >= 3 and wider in passage([text]) for wider in widen(term))


def test_no_two_characters_share_a_code():
    points = [*range(SINGLE + 3000), *range(SINGLE + 3000, 0x110000, 97), 0x10FFFF]
    codes = {_code.__wrapped__(point) for point in points}
    assert len(codes) == len(points)
    assert all([letter in LEADS for letter in code] == [True, False, False, False] * (len(code) // 4) for code in codes)


def test_repeated_texts_are_kept_once():
    assert merge([passage(["One", "two", "ONE", ""]), passage(["two", "three"])]) == passage(["one", "two", "three"])
