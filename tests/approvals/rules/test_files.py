import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from approvals.models import Rule
from approvals.rules import actions

LARGE = {"name": "大额退款", "tool": "pay", "when": "args.amount > 1000", "action": "ask", "approvals": 2}
SMALL = {
    "name": "Small",
    "tool": "pay",
    "action": "allow",
    "cap": {"amount": "args.amount", "limit": 99.5, "hours": 24},
}


def rules(*arguments):
    call_command("rules", *map(str, arguments), stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


@pytest.fixture
def load(db, tmp_path):
    def run(content, *options, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps({"rules": content}, ensure_ascii=False, indent=2)
        (path := tmp_path / "rules.json").write_text(text, encoding=encoding, newline="\r\n")
        return rules("import", path, *options)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_imported_is_what_is_exported(load, encoding):
    load([LARGE, SMALL], encoding=encoding)
    assert json.loads(exported := rules("export")) == {"rules": [SMALL, LARGE]}
    assert load(exported).count("unchanged") == 2


def test_a_rule_of_the_same_name_is_changed_in_place_and_others_go_only_when_pruned(load):
    load([LARGE, SMALL])
    before = Rule.objects.get(action="ask").pk
    assert "kept      Small" in load([LARGE | {"approvals": 3}])
    assert "deleted   Small" in load([LARGE], "--prune", "--dry-run") and Rule.objects.count() == 2
    load([LARGE | {"approvals": 3}], "--prune")
    assert list(Rule.objects.values_list("pk", "approvals")) == [(before, 3)]


def test_pruned_rules_make_room_for_the_new_ones(load, monkeypatch):
    monkeypatch.setattr(actions, "MOST_RULES", 1)
    load([SMALL])
    load([LARGE], "--prune")
    assert Rule.objects.get().name == LARGE["name"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([SMALL, LARGE | {"when": "1 +"}], r"Rule 2 \(大额退款\): when"),
        ([SMALL, "deny"], "Rule 2"),
        ('[{"name": "a", "tool": "pay", "action": "deny", "action": "allow"}]', "twice"),
        ('{"rules": [{},]}', "line 1 column"),
        ("{}", "must hold"),
        ("", "not valid JSON"),
    ],
)
def test_a_file_with_any_mistake_changes_nothing(load, content, words):
    with pytest.raises(CommandError, match=words):
        load(content, "--prune")
    assert not Rule.objects.exists()
