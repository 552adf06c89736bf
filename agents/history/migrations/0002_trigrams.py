"""The trigram index. On SQLite, a migration that rebuilds history_indexedtext must make the triggers again."""

from typing import Any

from django.db import migrations

ADD = "INSERT INTO history_trigrams (rowid, spelt) VALUES (new.id, new.spelt);"
REMOVE = "INSERT INTO history_trigrams (history_trigrams, rowid, spelt) VALUES ('delete', old.id, old.spelt);"
FORWARD = {
    "sqlite": [
        "CREATE VIRTUAL TABLE history_trigrams USING fts5(spelt, content=history_indexedtext, content_rowid=id,"
        " tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
        f"CREATE TRIGGER history_added AFTER INSERT ON history_indexedtext BEGIN {ADD} END",
        f"CREATE TRIGGER history_removed AFTER DELETE ON history_indexedtext BEGIN {REMOVE} END",
        f"CREATE TRIGGER history_changed AFTER UPDATE ON history_indexedtext BEGIN {REMOVE} {ADD} END",
        "INSERT INTO history_trigrams (history_trigrams) VALUES ('rebuild')",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        # Every search reads the whole pending list, so it is kept short.
        "CREATE INDEX history_trigrams ON history_indexedtext USING gin (spelt gin_trgm_ops)"
        " WITH (gin_pending_list_limit = 256)",
    ],
}
BACKWARD = {
    "sqlite": [
        *(f"DROP TRIGGER history_{name}" for name in ("added", "removed", "changed")),
        "DROP TABLE history_trigrams",
    ],
    "postgresql": ["DROP INDEX history_trigrams"],
}


def running(statements: dict[str, list[str]]) -> Any:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("history", "0001_initial")]
    operations = [migrations.RunPython(running(FORWARD), running(BACKWARD))]
