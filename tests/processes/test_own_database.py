"""Follows docs/your-database.md."""

import re
import sqlite3
from contextlib import closing

from agents.testing import call
from tests.sites import ROOT, Site


def test_a_tool_uses_its_own_models_in_a_database_that_is_never_migrated(tmp_path):
    page = (ROOT / "docs/your-database.md").read_text()
    for name, source in re.findall(r"```py\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    environment = {"DJANGO_SETTINGS_MODULE": "my_settings", "FABLE_AGENTS": str(tmp_path / "my_agents.py")}
    environment |= {"SHOP_DATABASE_URL": f"sqlite:///{tmp_path}/shop.sqlite3", "PYTHONPATH": str(tmp_path)}
    with closing(sqlite3.connect(tmp_path / "shop.sqlite3")) as shop, Site(**environment) as site:
        shop.executescript(
            "CREATE TABLE shop_order (id integer, status text); INSERT INTO shop_order VALUES (7, 'open')"
        )
        site.run("makemigrations", "shop")
        site.web.stop()
        site.web.start()
        task = site.launch(call("hold_order", order_id=7), "On hold.", agent="orders")
        site.decide(site.card(task))
        site.reaches(task, "completed")
        assert shop.execute("SELECT status FROM shop_order").fetchall() == [("held",)]
        assert shop.execute("SELECT name FROM sqlite_master").fetchall() == [("shop_order",)]
