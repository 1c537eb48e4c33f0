import pytest

from cifre.errors import SettingError
from cifre.web import server

TOKEN = "a-token-for-the-tests"


def test_only_this_site_is_answered(client):
    own = str(client.base_url).rstrip("/")
    for headers, status in [
        ({}, 200),
        ({"Host": "localhost:1234"}, 200),
        ({"Origin": own, "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example", "Origin": "http://localhost.rebound.example"}, 403),
        ({"Host": "[oops"}, 400),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert client.get("/api/status", headers=headers).status_code == status, headers
        assert client.put("/api/sample", json={"size": 1}, headers=headers).status_code == status, headers
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # a mere link


def test_every_answer_carries_the_policy(client):
    for path in ("/", "/js/main.js", "/api/status", "/nothing"):
        policy = client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_a_token_guards_everything(serving, connect):
    with serving(token=TOKEN) as address, connect(address) as client:
        for path in ("/", "/js/main.js", "/api/status", "/api/openapi.json", "/?token=wrongé"):
            assert client.get(path).status_code == 401
        assert client.post("/api/read", headers={"Authorization": "Bearer x"}).status_code == 401
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "a-name-on-the-network"}
        assert client.get("/api/status", headers=bearer).status_code == 200

        welcome = client.get("/", params={"token": TOKEN})
        assert (welcome.headers["Location"], "HttpOnly" in welcome.headers["Set-Cookie"]) == ("/", True)
        assert client.get("/api/status").status_code == 200
        assert client.get("/api/status", headers={"Origin": "https://other.example"}).status_code == 403


def test_the_network_always_needs_a_token():
    assert server.token_for("127.0.0.1", None) is None
    assert len({server.token_for(host, None) for host in ("0.0.0.0", "::", "", "a-name")} - {None}) == 4
    with pytest.raises(SettingError, match="16 or more"):
        server.token_for("0.0.0.0", "")


def test_large_requests_are_refused_whether_or_not_they_say_so(serving, connect):
    with serving(upload_megabytes=2) as address, connect(address) as client:
        request = client.build_request("POST", "/api/read", files={"file": bytes(2_100_000)})
        headers = {"Content-Type": request.headers["Content-Type"]}
        for content in (request.read(), iter([request.read()])):
            answer = client.post("/api/read", content=content, headers=headers)
            assert (answer.status_code, "limit of 2 MB" in answer.text) == (413, True)
        assert client.post("/api/pad", content=iter([bytes(1_100_000)])).status_code == 413


def test_a_port_in_use_is_explained():
    with server.listen("127.0.0.1", 0) as listener, pytest.raises(SettingError, match="--port"):
        server.listen(*listener.getsockname())
