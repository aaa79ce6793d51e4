"""The `oidc` auth provider of a kubeconfig. The provider's certificate is always checked."""

import math
import ssl
import time
from base64 import b64decode, b64encode, urlsafe_b64decode
from typing import Any, TypeVar
from urllib.parse import quote_plus
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from federation.kube.errors import BadCredentials
from federation.kube.kubeconfig import pem_text

T = TypeVar("T")

_EARLY_SECONDS = 10
_REQUEST_SECONDS = 10


class _Config(msgspec.Struct, rename="kebab"):
    idp_issuer_url: str = ""
    idp_certificate_authority: str = ""
    idp_certificate_authority_data: str = ""
    client_id: str = ""
    client_secret: str = ""
    id_token: str = ""
    refresh_token: str = ""


class _Endpoints(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str | None = None


class _Claims(msgspec.Struct):
    exp: float = math.inf


async def id_token(provider: dict[str, Any]) -> tuple[str, float]:
    """A valid token, and for how many seconds to use it. New tokens are kept in `provider`."""
    try:
        config = msgspec.convert(provider.get("config"), _Config)
    except msgspec.ValidationError:
        raise BadCredentials("the oidc auth provider needs a config of strings") from None
    token = config.id_token
    if not token or _seconds_left(token) <= 0:
        fresh = await _refresh(config)
        token, rotated = fresh.id_token, fresh.refresh_token or config.refresh_token
        provider["config"] |= {"id-token": token, "refresh-token": rotated}
    return token, _seconds_left(token)


def _seconds_left(token: str) -> float:
    try:
        _, payload, _ = token.split(".")
        claims = msgspec.json.decode(urlsafe_b64decode(f"{payload}=="), type=_Claims)
    except (ValueError, msgspec.DecodeError):
        raise BadCredentials("the OIDC id-token is not a JWT") from None
    return claims.exp - time.time() - _EARLY_SECONDS


async def _refresh(config: _Config) -> _Tokens:
    if not config.refresh_token:
        raise BadCredentials("there is no valid OIDC id-token and no refresh-token; log in again")
    form = {"grant_type": "refresh_token", "refresh_token": config.refresh_token}
    headers = {}
    if config.client_secret:
        pair = f"{quote_plus(config.client_id)}:{quote_plus(config.client_secret)}"
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    else:
        form["client_id"] = config.client_id
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=_tls(config)),
        timeout=aiohttp.ClientTimeout(_REQUEST_SECONDS),
        headers={"Accept": "application/json"},
    ) as session:
        directory = f"{config.idp_issuer_url.rstrip('/')}/.well-known/openid-configuration"
        found = await _ask(session, "GET", directory, _Endpoints)
        # Plain HTTP is for the kubeconfig to choose, as with kubectl, and not for a reply.
        is_plain = config.idp_issuer_url.startswith("http://")
        if not (is_plain or found.token_endpoint.startswith("https://")):
            raise BadCredentials("the token endpoint of an https OIDC issuer must be https too")
        return await _ask(
            session, "POST", found.token_endpoint, _Tokens, data=form, headers=headers
        )


def _tls(config: _Config) -> ssl.SSLContext:
    """What the kubeconfig relaxes for the cluster does not hold for the identity provider."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if data := config.idp_certificate_authority_data:
            context.load_verify_locations(cadata=pem_text(b64decode(data)))
        elif config.idp_certificate_authority:
            context.load_verify_locations(config.idp_certificate_authority)
        else:
            context.load_default_certs()
    except (OSError, ValueError):
        raise BadCredentials("the OIDC provider's CA is no readable PEM certificate") from None
    return context


async def _ask(
    session: aiohttp.ClientSession, method: str, address: str, shape: type[T], **content: Any
) -> T:
    try:
        url = URL(address)
        content["proxy"] = None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)
        # A redirect could carry the form to a server that nothing has verified.
        async with session.request(method, url, allow_redirects=False, **content) as reply:
            if reply.status == 200:
                return msgspec.json.decode(await reply.read(), type=shape)
            problem = f"it answers with HTTP {reply.status}"
    except aiohttp.ClientConnectorCertificateError:
        problem = "its certificate is refused; name its CA in idp-certificate-authority-data"
    except (aiohttp.ClientError, OSError):
        problem = "it does not answer"
    except (ValueError, msgspec.DecodeError, RecursionError):
        problem = "its address or its reply cannot be read"
    raise BadCredentials(f"the OIDC provider gave no new token: {problem}")
