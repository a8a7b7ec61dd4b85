"""Text, gaps and slips in a file, as `push`, `fit`, `rejected` and `predict` report them."""

import csv
import json

import pytest

# price = 10 + 2·size + 5·[region=a=b]
UNTIDY = """day,size,region,blank,price
2024-01-01,1,north,,12
2024-01-02,2,a=b,,19

2024-01-03,big,north,,1
2024-01-04,3,NORTH,,16
2024-01-05,huge,north,,1
2024-01-06,5,a=b,,25
2024-01-07,6,north,,NA
"""


@pytest.fixture(params=["push", "fit"])
def learn(request):
    if request.param == "fit":
        return lambda *arguments: request.getfixturevalue("command")("fit", *arguments)
    served = request.getfixturevalue("served")
    return lambda *arguments: served("push", "m", *arguments)


@pytest.fixture
def shop(served, write):
    assert served("push", "m", write(UNTIDY), "--target", "price").status == 0
    return served


def test_the_output_ends_with_a_summary(learn, write):
    done = learn(write(UNTIDY), "--target", "PRICE")
    assert "price = 10 + 2·size + 5·[region=a=b]\n" in done.out
    assert "relative to region=north\n" in done.out
    total, text, gap, *columns = done.out.split("\n\n")[-1].splitlines()
    assert total == "Learned 4 rows, rejected 3."
    assert text == '  2 rows like line 7, column "size": expected a number, got "huge"'
    assert gap.startswith('  1 row like line 9, column "price"')
    assert columns == [
        'Text among the numbers in "size": give --na TEXT or --categorical COLUMN.',
        'Left out column "blank": it is empty.',
        'Left out column "day": it holds dates or times.',
        'Merged "NORTH" into "north" in column "region".',
    ]
    assert done.out.count('"day"') == 1


def test_the_line_is_found_far_into_a_file(learn, write):
    rows = [f"{n},{n % 7}\n" + "\n" * (n % 1000 == 0) for n in range(150_000)]
    text = "x,y\n" + "".join(rows) + "1,oops\n2,3\n"
    assert f"like line {text.splitlines().index('1,oops') + 1}," in learn(write(text)).out


def test_nothing_learned_is_a_failure_with_the_reasons(learn, write):
    done = learn(write("x,y\n1,a\n2,b\n"))
    assert (done.status, done.out) == (2, "")
    assert '2 rows like line 3, column "y"' in done.err
    assert "nothing was learned" in done.err


def test_negative_numbers_are_values_not_flags(learn, write):
    done = learn(write("1,3\n2,5\n-200,9\n4,9\n"), "--na", "-200", "--target", "-1", "--json")
    assert list(json.loads(done.out)["theta"].values()) == [pytest.approx([1, 2])]
    assert "Learned 3 rows, rejected 1." in done.err


def test_options_say_what_the_rows_mean(learn, write):
    file = write("x,Code,z,y\n1,7,0,3\n2,8,5,4\n,7,1,8\n4,9,2,9\n5,8,1,11\n")
    flags = "--features x --features code --categorical CODE --missing mean --json"
    model = json.loads(learn(file, *flags.split()).out)
    assert (model["rows"], model["features"]) == (5, ["x", "Code=8", "Code=9"])


@pytest.mark.parametrize("flag", ["--categorical", "--features"])
def test_an_unknown_column_gets_the_nearest_match(learn, write, flag):
    done = learn(write(UNTIDY), "--target", "price", flag, "regoin")
    assert (done.status, done.out) == (2, "")
    assert 'did you mean "region"' in done.err


def test_a_dash_is_standard_input(cli, worker, line_file):
    assert "y = 0.7 + 2.1·x" in cli("push", "m", "-", input=line_file.read_text()).stdout
    predicted = cli("predict", "m", "-", "--json", input="x\n6\n")
    assert json.loads(predicted.stdout) == {"y": pytest.approx(13.3)}


def test_push_configures_only_what_differs(shop, write, raw, client):
    file = write("size,region,Price\n7,north,24\n-1,north,0\n")
    for _ in range(2):
        assert "Learned 1 row, rejected 1." in shop("push", "m", file, "--na", "-1", "--again").out
    commands = [fields for _, fields in raw.xrange("theta:{m}:input") if b"_command" in fields]
    assert [(b"targets" in each, b"na" in each) for each in commands] == [(1, 0), (0, 1)]
    assert client.model("m").current().settings.targets == ["price"]


def test_rejected_lists_reasons_and_the_latest_rows(shop):
    done = shop("rejected", "m")
    assert done.out.startswith("Rejected 3 rows:\n  2 rows like entry ")
    assert 'got "big"' in done.out
    latest = shop("rejected", "m", "--count", "2", "--json").out.splitlines()
    assert [json.loads(each)["field"] for each in latest] == ["size", "price"]
    assert shop("rejected", "m", "--count", "0").status == 2


def test_a_level_may_contain_an_equals_sign(shop):
    done = shop("predict", "m", "size=1", "region=a=b")
    assert (done.out, done.err) == ("price = 17\n", "")


def test_an_unseen_level_is_predicted_with_a_note(shop, write):
    remark = 'note: column "region" has not seen "west": predicted as the average of its levels\n'
    done = shop("predict", "m", "size=1", "region=west")
    assert (done.out, done.err) == ("price = 14.5\n", remark)
    done = shop("predict", "m", write("size,region\n1,west\n1,a=b\n"))
    prices = [float(row["price"]) for row in csv.DictReader(done.out.splitlines())]
    assert (prices, done.err) == (pytest.approx([14.5, 17]), remark)
