"""On PostgreSQL, the index also learns which word follows which. Trigrams alone offer every row that has the words."""

from importlib import import_module

from django.db import migrations

running = import_module("agents.history.migrations.0002_trigrams").running

INDEX = "CREATE INDEX history_trigrams ON history_indexedtext USING gin ({}) WITH (gin_pending_list_limit = 256)"
FORWARD = [
    # For each space, a hash of the three letters before it and the two after it.
    """
    CREATE FUNCTION history_joints(spelt text) RETURNS smallint[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN ARRAY(
        SELECT (hashtext(right(word, 3) || ' ' || left(following, 2) COLLATE "C") >> 16)::smallint
        FROM unnest(string_to_array(spelt, 'Z'), (string_to_array(spelt, 'Z'))[2:]) AS pair(word, following)
        WHERE following IS NOT NULL
    )
    """,
    "DROP INDEX history_trigrams",
    "ALTER TABLE history_indexedtext ADD joints smallint[] GENERATED ALWAYS AS (history_joints(spelt)) STORED",
    INDEX.format("spelt gin_trgm_ops, joints"),
    "ANALYZE history_indexedtext",
]
BACKWARD = [
    "ALTER TABLE history_indexedtext DROP joints",
    "DROP FUNCTION history_joints",
    INDEX.format("spelt gin_trgm_ops"),
]


class Migration(migrations.Migration):
    dependencies = [("history", "0002_trigrams")]
    operations = [
        migrations.RunPython(
            running({"postgresql": FORWARD, "sqlite": []}), running({"postgresql": BACKWARD, "sqlite": []})
        )
    ]
