"""Who may open a socket, on a real server."""

import json
from contextlib import contextmanager

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.sites import PASSWORD, Site

PUBLIC = "http://fable.example"


@pytest.fixture(scope="module")
def site():
    with Site(FABLE_URL=PUBLIC) as running:
        running.task = running.launch("Done.")
        yield running


@contextmanager
def listen(site, **headers):
    with connect(f"ws://127.0.0.1:{site.port}/ws/tasks/{site.task}", additional_headers=headers, proxy=None) as socket:
        assert json.loads(socket.recv(60))["seq"] == 1
        yield socket


def refused(site, **headers):
    try:
        with listen(site, **headers):
            return False
    except InvalidStatus as error:
        return error.response.status_code == 403


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(60)
    return closed.value.rcvd.code


def browser_of(site, name):
    client = site.enter_context(httpx2.Client(base_url=site.url, trust_env=False, timeout=60))
    client.get("/login/")
    submit(client, "/login/", username=name, password=PASSWORD)
    return client, f"sessionid={client.cookies['sessionid']}"


def submit(client, path, **fields):
    return client.post(path, data=fields | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})


def test_a_token(site):
    assert not refused(site, Authorization=f"Bearer {site.tokens['vera']}")
    assert refused(site, Authorization="Bearer wrong")
    assert refused(site)


def test_a_cookie_counts_only_from_our_own_pages(site):
    _, cookie = browser_of(site, "vera")
    foreign = ["http://elsewhere.example", f"{PUBLIC}.elsewhere.example", f"http://127.0.0.1:{site.port + 1}", "null"]
    assert [origin for origin in (site.url, PUBLIC, *foreign) if refused(site, Cookie=cookie, Origin=origin)] == foreign
    assert refused(site, Cookie=cookie)


def test_signing_out_closes_it(site):
    client, cookie = browser_of(site, "vera")
    with listen(site, Cookie=cookie, Origin=site.url) as socket:
        submit(client, "/logout/")
        assert closing_code(socket) == 4403


def test_revoking_its_token_closes_it(site):
    token = site.post("/tokens", "olga", name="Brief")
    with listen(site, Authorization=f"Bearer {token['token']}") as socket:
        site.api("olga").delete(f"/tokens/{token['id']}")
        assert closing_code(socket) == 4403


def test_losing_every_role_closes_it(site):
    with listen(site, Authorization=f"Bearer {site.tokens['ann']}") as socket:
        site.api().put(f"/people/{site.get('/people', q='ann')['items'][0]['id']}", json={"roles": []})
        assert closing_code(socket) == 4403


def test_deactivation_closes_both_kinds(site):
    kinds = (
        {"Cookie": browser_of(site, "bob")[1], "Origin": site.url},
        {"Authorization": f"Bearer {site.tokens['bob']}"},
    )
    sockets = [site.enter_context(listen(site, **headers)) for headers in kinds]
    site.post(f"/people/{site.get('/people', q='bob')['items'][0]['id']}/deactivate")
    assert [closing_code(socket) for socket in sockets] == [4403, 4403]
    assert all(refused(site, **headers) for headers in kinds)
