import pytest

from agents.examples.files import agent, server
from agents.examples.files.analysis import analyze_sentiment, calculate_statistics
from agents.testing import call, together

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def folder(settings, tmp_path):
    settings.FABLE_HOME = tmp_path
    server.close()
    yield tmp_path / "sample-files"
    server.close()


def test_the_report_is_written_only_once_approved(launch, folder):
    trial = launch(agent=agent, prompt=agent.examples[0])
    assert [each.tool for each in trial.calls] == ["read_file", *["analyze_sentiment"] * 5, "write_file"]
    assert trial.task.status == "waiting" and not (folder / "report.md").exists()
    assert "Saved `report.md`" in trial.approve().result
    labels = [row.split(" | ")[1] for row in (folder / "report.md").read_text().splitlines()[2:]]
    assert labels == ["positive", "negative", "positive", "negative", "neutral"]


def test_the_other_sample_prompts_and_their_like(launch, folder):
    one_to_ten = "- count: 10\n- sum: 55\n- mean: 5.5\n- median: 5.5\n- min: 1\n- max: 10"
    for prompt, words in [
        (agent.examples[1], "- `reviews.txt`"),
        (agent.examples[2], "正面 (positive)"),
        (agent.examples[3], one_to_ten),
        (agent.examples[4], "- sum: 900"),
        ("Statistics for [1,2,3,4,5,6,7,8,9,10]", one_to_ten),
        ("計算 1 到 10 的統計", "總和: 55"),
        ("Sentiment: I hate it.", "negative"),
        ("Read README.txt", "made up"),
        ("Read ../secret_key", "outside the folder"),
        ("Sing.", "I do not understand"),
    ]:
        assert words in launch(agent=agent, prompt=prompt).task.result
    launch(agent=agent, prompt=agent.examples[5]).approve()
    assert (folder / "notes/todo.txt").read_text() == "Call the supplier on Monday."
    assert "already exists" in launch(agent=agent, prompt='Write "Gone." to sales.csv').approve().result
    launch(agent=agent, prompt='Overwrite sales.csv with "Gone."').approve()
    assert (folder / "sales.csv").read_text() == "Gone."


def test_nothing_outside_the_folder_is_read_or_written(launch, folder, tmp_path):
    (outside := tmp_path / "sample-files-2").mkdir()
    (outside / "private.txt").write_text("private words")
    folder.mkdir()
    (folder / "door").symlink_to(outside)
    (folder / "dangling").symlink_to(outside / "new.txt")
    paths = ["../sample-files-2/private.txt", str(outside / "private.txt"), "door/private.txt", "dangling"]
    calls = [call("list_directory", path=".."), call("list_directory", path="door")]
    calls += [call("read_file", path=path) for path in paths]
    calls += [call("write_file", path=path, content="x", overwrite=True) for path in paths]
    trial = launch(together(*calls), "No.", agent=agent)
    while trial.waiting:
        trial.approve()
    assert all(each.outcome == "error" and "outside the folder" in each.result["output"] for each in trial.calls)
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("private.txt", "private words")]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("這個產品真的很棒，我非常喜歡！", "positive"),
        ("这个产品真的很棒，我非常喜欢！", "positive"),
        ("I love it!", "positive"),
        ("我不喜歡這個產品", "negative"),
        ("质量不好，再也不买了", "negative"),
        ("This is not good.", "negative"),
        ("今天是星期三", "neutral"),
        ("。", "neutral"),
    ],
)
def test_sentiment(text, label):
    assert analyze_sentiment(text)["sentiment"] == label


def test_statistics_add_decimals_as_people_do():
    assert calculate_statistics([0.1, 0.2])["sum"] == 0.3
