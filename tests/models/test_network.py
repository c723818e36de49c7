"""Keys, proxies and certificates. Every server here, the proxy too, is the test's own."""

import ssl
import sys

import pytest
import trustme

from support.scripted import Plain, ScriptedModel


async def test_a_key_command_runs_once_and_again_after_a_refusal(model, settings_file, typist, tmp_path):
    script = tmp_path / "key.py"
    script.write_text("log = open(__file__ + '.log', 'a'); log.write('x'); print(f'key{log.tell()}\\nuser: me')")
    settings_file.write_text(model.settings(extra=f'api_key_command = \'"{sys.executable}" "{script}"\''))
    model.says("a", Plain(401), "b")
    typist.open("a.py", "x = ‸")
    assert [await typist.ghost(invoked=True) for _ in range(3)] == ["a", "", "b"]
    assert [asked.headers["authorization"] for asked in model.asked] == ["Bearer key1", "Bearer key1", "Bearer key2"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('api_key_env = "UNSET_KEY"', "missing or empty. Check $UNSET_KEY."),
        ('api_key_env = "ODD_KEY"', "not one line of ASCII"),
        ('api_key_command = "echo private && exit 3"', "api_key_command exited with 3"),
    ],
)
async def test_a_bad_key_is_named_but_not_shown(source, words, model, settings_file, typist, monkeypatch):
    monkeypatch.setenv("ODD_KEY", "private\r\nX-Other: 1")
    settings_file.write_text(model.settings(extra=source))
    await typist.open("a.py", "x = ‸").ask()
    assert words in typist.board.status.message
    assert "private" not in typist.board.status.message
    assert not model.asked


async def test_a_vendors_usual_key_is_not_sent_to_another_address(model, typist, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    await typist.open("a.py", "x = ‸").ask()
    assert "authorization" not in model.asked[0].headers


async def test_a_proxy_is_used_except_for_loopback(model, settings_file, typist, monkeypatch):
    with ScriptedModel() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        model.says("direct")
        proxy.says("proxied")
        assert await typist.open("a.py", "x = ‸").ghost() == "direct"
        settings_file.write_text(model.settings().replace(model.url, "http://model.invalid"))
        assert await typist.ghost() == "proxied"
        assert [asked.path for asked in proxy.asked] == ["http://model.invalid/v1/completions"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's certificates are not a file")
async def test_the_systems_certificates_decide(settings_file, typist, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ScriptedModel(tls=tls) as model:
        model.says("1")
        settings_file.write_text(model.settings())
        assert await typist.open("a.py", "x = ‸").ghost() == ""
        assert "certificate" in typist.board.status.message and "SSL_CERT_FILE" in typist.board.status.message
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        settings_file.write_text(model.settings("starcoder"))
        assert await typist.ghost() == "1"
