import pytest
from django.db import connection


@pytest.fixture
def tables_with(db):
    """tables_with(text) names every table that holds the text in any column."""

    def scan(text):
        found = set()
        with connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f'SELECT * FROM "{table}"')
                values = (bytes(v) if isinstance(v, memoryview) else v for row in cursor.fetchall() for v in row)
                if any(text.lower() in str(value).lower() for value in values):
                    found.add(table)
        return found

    return scan
