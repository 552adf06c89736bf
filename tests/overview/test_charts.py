from hypothesis import given, settings
from hypothesis import strategies as st

from fable_site.overview.bars import scale
from fable_site.overview.templatetags.overview import percent


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**9))
def test_a_scale_holds_the_highest_bar_in_a_few_whole_steps(highest):
    marks = scale(highest, 1)
    assert marks[0] == 0 and marks[-2] < max(highest, 1) <= marks[-1]
    assert 2 <= len(marks) <= 5 and all(mark == int(mark) for mark in marks)


def test_rounding_hides_no_failure():
    assert list(map(percent, [None, 0, 1e-6, 0.5, 2 / 3, 1 - 1e-6, 1])) == [
        "–",
        "0%",
        "<0.1%",
        "50%",
        "66.7%",
        ">99.9%",
        "100%",
    ]
