"""A refresh token and a client secret go only to an identity provider whose certificate holds."""

import json
import ssl
import time
from base64 import b64encode, urlsafe_b64encode

import pytest
import trustme
from aiohttp import web

from federation.kube.credentials import Credentials
from federation.kube.errors import BadCredentials
from federation.kube.kubeconfig import Access, Server, User

OURS, OTHER = trustme.CA(), trustme.CA()


def jwt(seconds):
    claims = json.dumps({"exp": time.time() + seconds, "sub": "~~~~~~"}).encode()
    return f"e30.{urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


def trusting(authority):
    return {"idp-certificate-authority-data": b64encode(authority.cert_pem.bytes()).decode()}


class Provider:
    def __init__(self):
        self.heard, self.endpoint, self.redirect = [], "", ""
        self.tokens = {"id_token": jwt(3600), "refresh_token": "marked-next"}

    async def handle(self, request):
        self.heard.append((request.headers.get("Authorization"), dict(await request.post())))
        if request.method == "GET":
            return web.json_response({"token_endpoint": self.endpoint or f"{self.url}/token"})
        if self.redirect:
            return web.Response(status=307, headers={"Location": self.redirect})
        return web.json_response(self.tokens)

    def credentials(self, **config):
        config = {
            "idp-issuer-url": self.url,
            "client-id": "id",
            "client-secret": "marked",
            "id-token": jwt(-60),
            "refresh-token": "marked-first",
        } | config
        # What is relaxed for the cluster must not be for the provider.
        server = Server("https://127.0.0.1", insecure_skip_tls_verify=True)
        return Credentials(Access(server, User(auth_provider={"name": "oidc", "config": config})))


@pytest.fixture
async def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    runners = []

    async def start(authority=OURS, name="127.0.0.1"):
        provider, tls = Provider(), authority and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if authority:
            authority.issue_cert(name).configure_cert(tls)
        runners.append(runner := web.ServerRunner(web.Server(provider.handle)))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        provider.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
        return provider

    yield start
    for runner in runners:
        await runner.cleanup()


async def refusal(credentials):
    with pytest.raises(BadCredentials) as caught:
        await credentials.current()
    assert "marked" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("source", ["system", "data", "file"])
async def test_a_verified_provider_renews_the_token(serve, source, tmp_path, monkeypatch):
    provider, file = await serve(), str(tmp_path / "ca.pem")
    OURS.cert_pem.write_to_path(file)
    if source == "system":
        monkeypatch.setenv("SSL_CERT_FILE", file)
    given = {"system": {}, "data": trusting(OURS), "file": {"idp-certificate-authority": file}}
    identity = await provider.credentials(**given[source]).current()
    assert identity.headers == [("Authorization", f"Bearer {provider.tokens['id_token']}")]
    form = {"grant_type": "refresh_token", "refresh_token": "marked-first"}
    assert provider.heard == [(None, {}), (f"Basic {b64encode(b'id:marked').decode()}", form)]


@pytest.mark.parametrize(
    ("server", "config", "words"),
    [
        ((OURS,), {}, "certificate is refused"),
        ((OURS,), trusting(OTHER), "certificate is refused"),
        ((OURS, "other.invalid"), trusting(OURS), "certificate is refused"),
        ((OURS,), {"idp-certificate-authority-data": "Cg=="}, "no readable PEM"),
        ((OURS,), {"idp-certificate-authority": "missing.pem"}, "no readable PEM"),
        ((OURS,), {"id-token": "marked"}, "not a JWT"),
        ((OURS,), {"refresh-token": ""}, "log in again"),
        ((OURS,), {"client-id": ["marked"]}, "config of strings"),
    ],
)
async def test_any_other_hears_nothing(serve, server, config, words):
    provider = await serve(*server)
    assert words in await refusal(provider.credentials(**config))
    assert provider.heard == []


async def test_an_issuer_that_the_kubeconfig_names_by_http_is_used_as_named(serve):
    provider = await serve(None)
    identity = await provider.credentials().current()
    assert identity.headers == [("Authorization", f"Bearer {provider.tokens['id_token']}")]


async def test_a_given_ca_replaces_the_systems(serve, tmp_path, monkeypatch):
    OURS.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert "certificate is refused" in await refusal((await serve()).credentials(**trusting(OTHER)))


@pytest.mark.parametrize("authority", [OTHER, None], ids=["unverified", "plain"])
@pytest.mark.parametrize("way", ["endpoint", "redirect"])
async def test_a_verified_provider_cannot_pass_the_secrets_on(serve, authority, way):
    provider, elsewhere = await serve(), await serve(authority)
    setattr(provider, way, elsewhere.url)
    await refusal(provider.credentials(**trusting(OURS)))
    assert provider.heard and elsewhere.heard == []


async def test_a_valid_token_is_used_and_a_rotated_refresh_token_is_kept(serve):
    provider = await serve()
    await provider.credentials(**{"id-token": jwt(600)}).current()
    assert provider.heard == []
    provider.tokens["id_token"] = jwt(0)
    credentials = provider.credentials(**trusting(OURS))
    await credentials.current()
    await credentials._load()
    assert provider.heard[-1][1]["refresh_token"] == "marked-next"
