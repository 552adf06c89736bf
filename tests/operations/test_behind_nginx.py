"""The cluster behind the shipped nginx configuration, with TLS."""

import json
import re
import ssl
import subprocess

import httpx2
import pytest
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from agents.testing import call
from tests import sites

MAIN = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; include site.conf;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
}
"""
CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=localhost"


@pytest.fixture(scope="module")
def proxied():
    nginx, openssl, port, plain = sites.program("nginx"), sites.program("openssl"), sites.free_port(), sites.free_port()
    with sites.Site(cluster=True, FABLE_URL=f"https://localhost:{port}", FABLE_LOG_FORMAT="json") as site:
        names = ["-addext", "subjectAltName=DNS:localhost"]
        subprocess.run([openssl, *CERTIFICATE.split(), *names], cwd=site.folder, check=True, capture_output=True)
        text = (sites.ROOT / "deploy/nginx.conf").read_text()
        for shipped, ours in {
            "127.0.0.1:8000": f"127.0.0.1:{site.port}",
            "listen 80": f"listen 127.0.0.1:{plain}",
            "listen 443": f"listen 127.0.0.1:{port}",
            "fable.example.com": "localhost",
            "/etc/ssl/fable": str(site.folder),
        }.items():
            text = text.replace(shipped, ours)
        (site.folder / "site.conf").write_text(text)
        (site.folder / "nginx.conf").write_text(MAIN)
        command = [nginx, "-p", site.folder, "-c", "nginx.conf", "-e", "nginx.log"]
        site.callback(sites.Process(command, lambda: sites.is_open(port)).stop)
        site.public, site.tls = site.env["FABLE_URL"], ssl.create_default_context(cafile=site.folder / "fullchain.pem")
        yield site


@pytest.fixture
def visitor(proxied):
    """An admin who has signed in through nginx."""
    options = {"verify": proxied.tls, "headers": {"Origin": proxied.public}, "timeout": 60, "trust_env": False}
    with httpx2.Client(base_url=proxied.public, **options) as client:
        client.get("/login/")
        form = {"username": "admin", "password": sites.PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        assert client.post("/login/", data=form).status_code == 302
        yield client


def open_socket(site, visitor, task, origin):
    address, cookie = f"wss{site.public[5:]}/ws/tasks/{task}", {"Cookie": f"sessionid={visitor.cookies['sessionid']}"}
    return connect(address, ssl=site.tls, origin=origin, additional_headers=cookie, proxy=None)


def test_a_payment_is_approved_and_followed_live(proxied, visitor):
    bearer = {"Authorization": f"Bearer {proxied.tokens['ann']}"}
    card = proxied.card(task := proxied.launch(call("pay", ref="TLS", amount=5), "Done."))
    with open_socket(proxied, visitor, task, proxied.public) as socket:
        visitor.post(f"/api/v1/approvals/{card['id']}/approve", json={"revision": 1}, headers=bearer).raise_for_status()
        while json.loads(socket.recv(60)) != {"type": "status", "status": "completed"}:
            pass
    assert len(proxied.ledger("TLS")) == 1
    with pytest.raises(WebSocketException), open_socket(proxied, visitor, task, "https://other.example") as socket:
        socket.recv(60)


def test_the_web_process_reports_what_the_worker_measured(proxied):
    proxied.reaches(proxied.launch("Done."), "completed")
    assert sites.until(lambda: "fable_model_latency_seconds_count" in proxied.api().get(f"{proxied.url}/metrics").text)
    proxied.run("doctor", "--worker")


def test_the_https_settings(proxied, visitor):
    assert "no issues (0 silenced)" in proxied.run("check", "--deploy", "--fail-level", "WARNING").stdout
    assert all(cookie.secure for cookie in visitor.cookies.jar)
    assert "max-age" in visitor.get("/").headers["Strict-Transport-Security"]
    plain = {"headers": {"X-Forwarded-Proto": "http"}, "trust_env": False}
    assert httpx2.get(f"{proxied.url}/healthz", **plain).status_code == 200
    assert httpx2.get(f"{proxied.url}/tasks/", **plain).headers["Location"] == f"{proxied.public}/tasks/"


def test_a_large_attachment_passes_and_an_oversized_body_is_explained(proxied, visitor):
    form = {"agent": "bank", "prompt": proxied.model.script("Done.").tag}
    form["csrfmiddlewaretoken"] = visitor.cookies["csrftoken"]
    files = [("files", (f"{name}.bin", b"x" * 15 * 2**20)) for name in "ab"]
    assert visitor.post("/tasks/new/?agent=bank", data=form, files=files).status_code == 302
    assert "10 MB" in visitor.post("/api/v1/tasks", content=b" " * 11 * 2**20).json()["detail"]


def test_outages_are_reported_and_do_not_flood_the_log(proxied, visitor):
    proxied.redis.stop()
    assert visitor.get("/readyz").json() == {
        "status": "degraded",
        "database": "ok",
        "workers": "ok",
        "redis": "unreachable",
    }
    for task in [proxied.launch("Done.") for _ in range(10)]:
        proxied.reaches(task, "completed")
    proxied.postgres.stop()
    assert [visitor.get(path).status_code for path in ("/tasks/", "/readyz")] == [503, 503]
    proxied.postgres.start()
    proxied.redis.start()
    sites.until(lambda: visitor.get("/readyz?strict").is_success)
    lines = [line for line in proxied.log.splitlines() if not re.match("Fable Console is|The worker runs", line)]
    assert 0 < len([json.loads(line) for line in lines]) < 80
