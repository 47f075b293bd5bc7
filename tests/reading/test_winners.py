"""Winners given as words or names, and columns under other headers."""

import pytest

from juryrank import JuryWarning
from juryrank.reading import read


def outcomes(save, rows, header="a,b,winner", **options):
    return read(save("\n".join([header, *rows])), **options).table["p"].to_list()


@pytest.mark.parametrize(
    "words",
    [
        ("a", "b", "tie"),
        ("A", "B", "Draw"),
        (" Left", "RIGHT ", "equal"),
        ("model_a", "Model B", "tie (bothbad)"),
        ("first", "second", "both_bad"),
        ("1", "2", "="),
        ("[[A]]", "[[B]]", "A=B"),
        ("x", "y", "TIE."),
        ("x", "right", "neither"),
    ],
)
def test_first_second_and_tie(save, words):
    assert outcomes(save, [f"x,y,{word}" for word in words]) == [1, 0, 0.5]


def test_items_called_like_sides(save):
    assert outcomes(save, ["B,A,A", "A,C,C"]) == [0, 0]  # C can only be a name
    assert outcomes(save, ["B,A,A", "C,D,B"]) == [1, 0]  # the last B can only be a side
    assert outcomes(save, ["B,A,A"], "a,b,winner_name") == [0]
    assert outcomes(save, ["B,A,A"], columns={"winner_side": "winner"}) == [1]
    assert outcomes(save, ["2,1,1", "3,1,3"]) == [0, 1]


def test_an_item_called_draw_can_win(save):
    assert outcomes(save, ["draw,paint,draw", "draw,paint,tie", "ink,paint,ink"]) == [1, 0.5, 1]


def test_mapping_takes_precedence_and_its_headers_name_sides(save):
    columns = {"a": "Old", "b": "new", "winner": "Choice"}
    assert outcomes(save, ["z,0.3,x,y,new"], "a,p,old,new,choice", columns=columns) == [0]


def test_columns_can_be_exchanged(save):
    table = read(save("a,b,p\nx,y,1\n"), columns={"a": "b", "b": "a"}).table
    assert table.select("a", "b").row(0) == ("y", "x")


def test_a_count_of_zero_is_no_verdict(save):
    with pytest.warns(JuryWarning, match="the count is 0"):
        table = read(save("a,b,winner,Weight\nx,y,x,600\nx,y,y,400\nx,y,tie,0\n")).table
    assert table.select("p", "count").rows() == [(1, 600), (0, 400)]


def test_whole_numbers_that_became_floats_are_the_same_items():
    table = read({"a": [1, 2, 1], "b": [2.0, 3.0, 3.5], "winner": ["A>>B", "B>>A", "A>B"]}).table
    assert table.select("a", "b", "p").rows() == [("1", "2", 1), ("2", "3", 0), ("1", "3.5", 1)]
