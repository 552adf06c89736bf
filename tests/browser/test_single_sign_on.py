"""A real site and a real OpenID Connect provider, both on loopback."""

from urllib.parse import urlsplit

import httpx2
import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests import sites


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread(require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"


@pytest.fixture(scope="module")
def site(issuer):
    settings = {
        "ISSUER": issuer,
        "CLIENT_ID": "fable",
        "CLIENT_SECRET": "sample-client-secret",
        "NAME": "Sample ID",
        "ROLES": "it=admin,payments=approver,support=operator",
        "GROUPS": "payments=finance",
    }
    with sites.Site(**{f"FABLE_OIDC_{name}": value for name, value in settings.items()}) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.fixture
def enrol(issuer):
    return lambda sub, **claims: httpx2.put(f"{issuer}/users/{sub}", json=claims, trust_env=False).raise_for_status()


@pytest.fixture
def arrive(site):
    """arrive("sub") goes to the provider and back, and gives the client with the page that it ends on."""

    def sign_in(sub, url=site.url, **form):
        client = site.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))
        at_provider = client.get("/login/sso/?next=/account/").headers["Location"]
        return client, client.post(at_provider, data={"sub": sub, **form}, follow_redirects=True)

    return sign_in


def person(site, name):
    return next(each for each in site.get("/people", q=name)["items"] if each["username"] == name)


def stay_on_loopback(page):
    """The mock's page links a style sheet on a CDN."""
    page.route(lambda url: urlsplit(url).hostname not in ("localhost", "127.0.0.1"), lambda route: route.abort())


def authorize(page, sub):
    page.get_by_placeholder("sub").fill(sub)
    page.get_by_role("button", name="Authorize", exact=True).click()


def test_signing_in_with_a_browser(visit, inspect, enrol):
    enrol("1", preferred_username="priya", email="priya@example.com", groups=["payments"])
    page = visit("/account/", None)
    stay_on_loopback(page)
    inspect(page, "login-sso")
    page.get_by_role("link", name="Continue with Sample ID").click()
    authorize(page, "1")
    expect(page.get_by_role("main")).to_contain_text("Signed in as priya")
    expect(page.locator("dd")).to_have_text(["Approver", "finance", "priya@example.com"])


def test_connecting_an_account_keeps_it_and_ends_its_password(visit, site, enrol):
    enrol("2", preferred_username="robert", groups=["support"])
    page = visit("/account/", "bob")
    stay_on_loopback(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Connect").click()
    authorize(page, "2")
    expect(page.get_by_role("main")).to_contain_text("You sign in with Sample ID")
    assert {"roles": ["operator"], "single_sign_on": True}.items() <= person(site, "bob").items()
    page.get_by_role("button", name="Sign out", exact=True).click()
    page.get_by_label("Username").fill("bob")
    page.get_by_label("Password").fill(sites.PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("wrong")


def test_a_stranger_gets_no_role_and_nobody_elses_account(site, enrol, arrive):
    site.api().put("/me", json={"email": "admin@example.com"})
    enrol("3", preferred_username="Admin", email="admin@example.com", email_verified=True, groups=["admin"])
    _, page = arrive("3")
    assert (page.status_code, "You have no role yet" in page.text) == (403, True)
    assert person(site, "Admin-2")["roles"] == []
    assert not person(site, "admin")["single_sign_on"]
    assert site.api().post(f"/people/{person(site, 'Admin-2')['id']}/link").status_code == 409


def test_each_sign_in_follows_the_provider_and_leaves_other_groups(site, enrol, arrive):
    enrol("4", preferred_username="sam", groups=["payments", "support"])
    arrive("4")
    sam = person(site, "sam")
    assert (sam["roles"], sam["groups"]) == (["operator", "approver"], ["finance"])
    site.post("/groups", name="night shift")
    site.api().put(f"/people/{sam['id']}", json={"groups": ["finance", "night shift"]})
    enrol("4", preferred_username="renamed", groups=["support"])
    arrive("4")
    assert {"id": sam["id"], "roles": ["operator"], "groups": ["night shift"]}.items() <= person(site, "sam").items()


def test_a_deactivated_person_stays_out(site, enrol, arrive):
    enrol("5", preferred_username="dee", groups=["it"])
    arrive("5")
    site.post(f"/people/{person(site, 'dee')['id']}/deactivate")
    _, page = arrive("5")
    assert (page.url.path, "deactivated" in page.text) == ("/login/", True)


def test_a_refusal_at_the_provider(arrive):
    _, page = arrive("6", action="deny")
    assert page.url.path == "/login/"
    assert "was cancelled" in page.text


def test_an_answer_counts_only_in_the_browser_that_asked(site):
    with httpx2.Client(trust_env=False, timeout=60) as asker, httpx2.Client(trust_env=False, timeout=60) as other:
        at_provider = asker.get(f"{site.url}/login/sso/").headers["Location"]
        assert "code_challenge=" in at_provider
        answer = asker.post(at_provider, data={"sub": "7"}).headers["Location"]
        assert "began in another browser" in other.get(answer, follow_redirects=True).text
        assert "did not work" in asker.get(answer.replace("code=", "code=x"), follow_redirects=True).text
    assert site.get("/people", q="7")["items"] == []


@pytest.fixture
def another_site(site, tmp_path):
    """Starts `fable up` on an empty folder, with these settings changed."""

    def start(**changes):
        port, log = sites.free_port(), site.enter_context((tmp_path / "log").open("w"))
        options = {"env": site.env | {"FABLE_HOME": str(tmp_path)} | changes, "stdout": log, "stderr": log}
        started.append(sites.Process([*site.fable, "up", "--port", str(port)], lambda: sites.is_open(port), **options))
        return f"http://127.0.0.1:{port}"

    started = []
    yield start
    for process in started:
        process.stop()


def test_with_passwords_off_the_first_admin_comes_from_the_provider(another_site, enrol, arrive, tmp_path):
    url = another_site(FABLE_PASSWORDS="off")
    enrol("8", preferred_username="admin", groups=["it"])
    client, page = arrive("8", url)
    assert "Signed in as admin." in page.text
    assert client.get("/people/").status_code == 200
    assert 'type="password"' not in httpx2.get(f"{url}/login/", trust_env=False).text
    assert "password" not in (tmp_path / "log").read_text().replace(str(tmp_path), "")


def test_a_wrong_issuer_is_explained_in_the_log(another_site, issuer, tmp_path):
    url = another_site(FABLE_OIDC_ISSUER=f"{issuer}/typo")
    with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        assert "Single sign-on did not work" in client.get(f"{url}/login/sso/").text
    assert "404 Client Error" in (tmp_path / "log").read_text()
