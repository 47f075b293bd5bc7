"""Many files, or a folder, read as one jury."""

import pytest

from juryrank import JuryError, JuryWarning
from juryrank.reading import read

VERDICT = "context,a,b,p\n1,x,y,1\n"


def judges(judgements):
    return judgements.table["judge"].to_list()


def test_a_file_without_judges_is_one_judge(save):
    judgements = read(save(VERDICT, "gpt-4.1.csv"), [save(VERDICT, "claude.csv")])
    assert judges(judgements) == ["gpt-4.1", "claude"]
    assert "The sources have 1 context in common, going by name." in judgements.notes
    assert judges(read(save(VERDICT, "one/out.csv"), save(VERDICT, "two/out.csv"))) == [
        "one",
        "two",
    ]


def test_a_file_counts_once_however_often_it_is_named(save, tmp_path):
    path = save(VERDICT)
    assert len(read(path, tmp_path, str(path))) == 1


def test_a_folder_gives_its_verdicts_and_nothing_else(save, tmp_path):
    save("judge,a,b,p\nj,x,y,1\n", "runs/j.csv")
    save(VERDICT, "gold.csv")
    save("item,text\nx,hello\n", "answers.csv")
    save("item,score,rank\nx,1,1\ny,0,2\n", "ranking.csv")
    save(VERDICT, ".hidden/copy.csv")
    save("# Notes", "README.md")
    with pytest.warns(JuryWarning, match="Passed over") as warned:
        assert judges(read(tmp_path)) == ["j"]
    assert len(warned) == 3


def test_a_fault_in_a_folder_is_not_passed_over(save, tmp_path):
    with pytest.raises(JuryError, match="nothing to read"):
        read(tmp_path)
    save(VERDICT, "good.csv")
    save("a,b,p\nx,y,7\n", "bad.csv")
    with pytest.raises(JuryError, match=r"bad\.csv, row 2"):
        read(tmp_path)


def test_ratings_counts_and_earlier_readings_go_together(save):
    earlier = read([{"judge": "first", "a": "x", "b": "y", "p": 1, "len_a": 5, "len_b": 9}])
    table = read(
        save("a,b,p,count\nx,y,0,4\n", "votes.csv"),
        save("item,score\nx,1\ny,1\n", "stars.csv"),
        earlier,
    ).table
    assert table.select("judge", "p", "count", "len_a", "rated").rows() == [
        ("votes", 0, 4, None, False),
        ("stars", 0.5, 1, None, True),
        ("first", 1, 1, 5, False),
    ]


def test_a_mapping_applies_to_the_files_that_have_the_column(save):
    files = [save("rater,a,b,p\nr,x,y,1\n", "1.csv"), save("judge,a,b,p\nj,x,y,1\n", "2.csv")]
    assert judges(read(files, columns={"judge": "rater"})) == ["r", "j"]
