import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmgate.exchange.long_lists import cut_out_objects

AWKWARD = st.lists(st.sampled_from(['"', "\\", "{", "}", "},{", "]", ",", '"passes":[{},{},', "é", "\n"])).map("".join)
VALUES = st.recursive(
    st.none() | AWKWARD, lambda inner: st.lists(inner) | st.dictionaries(AWKWARD, inner), max_leaves=6
)


def cut(document, **style):
    text = json.dumps(document, **style or {"separators": (",", ":"), "ensure_ascii": False})
    batches, rest = cut_out_objects(text.encode(), "passes")
    return [json.loads(batch) for batch in batches], json.loads(rest)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(AWKWARD, st.lists(st.dictionaries(AWKWARD, VALUES, max_size=3), max_size=5))
def test_nothing_is_lost_added_or_moved_whatever_the_strings_hold(name, objects):
    document = {"name": name, "passes": objects, "later": [{}, {}, {}]}
    batches, rest = cut(document)
    assert rest | {"passes": [each for batch in batches for each in batch] + rest["passes"]} == document


def test_a_long_list_comes_in_short_batches():
    objects = [{"person": str(number), "groups": ["a", "b"], "card": {"number": number}} for number in range(1000)]
    batches, rest = cut({"passes": objects})
    assert [len(batch) for batch in batches] == [200, 200, 200, 200, 199]
    assert rest == {"passes": objects[-1:]}


@pytest.mark.parametrize("document", [{"passes": [{}, {}]}, {"other": [{}, {}]}])
def test_text_that_is_laid_out_otherwise_is_left_whole(document):
    assert cut(document, indent=1) == ([], document)
