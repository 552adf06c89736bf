from agents.testing import call
from tests import sites
from tests.receivers import Receiver


def test_two_workers_send_each_once_past_an_endpoint_that_hangs(receiver):
    with sites.Site(cluster=True, workers=2) as site, Receiver() as hanging:
        hanging.answering.clear()
        for name, each in (("Hangs", hanging), ("Works", receiver)):
            events = ["approval.waiting", "task.completed"]
            site.post("/notifications/channels", kind="webhook", name=name, url=each.url, events=events)
        tasks = [site.launch("Done.") for _ in range(15)] + [site.launch(call("pay", ref="A", amount=1))]
        sites.until(lambda: len(site.get("/notifications/deliveries", status="sent")["items"]) == len(tasks), 120)
        assert sorted(body["data"]["task"]["id"] for body in receiver.bodies) == tasks
        assert hanging.requests
        assert "Traceback" not in site.log and receiver.TOKEN not in site.log
