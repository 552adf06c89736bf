from agents.testing import call
from tests import sites


def test_a_site_moves_to_postgresql_and_its_waiting_task_finishes():
    with sites.Site() as site:
        site.post("/rules", name="small", tool="pay", when="args.amount < 1.5", action="allow")
        waiting = site.launch(call("pay", ref="W", amount="12.30"), "Done.", prompt="已送达\ttab \\N")
        card = site.card(waiting)
        site.reaches(gone := site.launch("Done."), "completed")
        site.shell(f"from fable_site.operations import content; content.delete([{gone}])")
        paths = ("/tasks", f"/tasks/{waiting}/steps", "/approvals", "/rules", "/people")
        before = [site.get(path) for path in paths]
        site.web.stop()

        site.env["FABLE_DATABASE_URL"] = sites.Postgres(site).url
        assert "secret key differs" in site.run("move", check=False, FABLE_SECRET_KEY="another key").stderr
        site.run("move")
        assert not (site.folder / "home/fable.sqlite3").exists()
        site.web.start()
        assert [site.get(path) for path in paths] == before
        assert [task["id"] for task in site.get("/tasks", q="已送达")["items"]] == [waiting]
        site.decide(card)
        site.reaches(waiting, "completed")
        assert [entry["amount"] for entry in site.ledger()] == ["12.30"] and site.launch("Done.") > gone
        site.run("audit", "verify")

        site.web.stop()
        (site.folder / "home/fable.sqlite3.moved").rename(site.folder / "home/fable.sqlite3")
        assert "already holds a site" in site.run("move", check=False).stderr
