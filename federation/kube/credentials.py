"""TLS settings and request headers for one user, kept fresh."""

import asyncio
import copy
import logging
import ssl
import sys
import tempfile
import time
from base64 import b64encode
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from federation.kube import oidc
from federation.kube.errors import BadCredentials
from federation.kube.kubeconfig import Access, pem_text

_REREAD_AFTER = 60
_PLUGIN_LIMIT = 20
_X509_NO_CHECK_TIME = 0x200000
# The loader would wait for a hung plugin forever, and leave it running.
_BOUNDED_RUN = f"import subprocess as s,sys; sys.exit(s.call(sys.argv[1:],timeout={_PLUGIN_LIMIT}))"


class Identity(NamedTuple):
    headers: list[tuple[str, str]]
    tls: ssl.SSLContext


class Credentials:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._provider = copy.deepcopy(access.user.auth_provider)  # OIDC rotates tokens in it.
        self._certificate = (access.user.client_certificate_data, access.user.client_key_data)
        self._identity = Identity([], _tls(access, *self._certificate))
        self._fresh_until = 0.0
        self._loaded_at = 0.0
        self._loading: asyncio.Task[None] | None = None

    def refused(self) -> None:
        """The server answered 401, so load again, though not once for every request."""
        self._fresh_until = min(self._fresh_until, self._loaded_at + 1)

    async def current(self) -> Identity:
        if time.time() >= self._fresh_until:
            if self._loading is None or self._loading.done():
                self._loading = asyncio.create_task(self._load())
                self._loading.add_done_callback(lambda task: task.cancelled() or task.exception())
            # A plugin slower than one caller's deadline must still get to finish.
            await asyncio.shield(self._loading)
        return self._identity

    async def _load(self) -> None:
        user, lifetime = self._access.user, float(_REREAD_AFTER)
        if user.token_file:
            try:
                authorization = f"Bearer {Path(user.token_file).read_text().strip()}"
            except (OSError, UnicodeError):
                raise BadCredentials(f"cannot read a token from {user.token_file}") from None
        elif user.token:
            authorization = f"Bearer {user.token.strip()}"
        elif not user.exec and self._provider.get("name") == "oidc":
            token, left = await oidc.id_token(self._provider)
            authorization, lifetime = f"Bearer {token}", max(left, 1)
        elif user.exec or user.auth_provider:
            authorization, lifetime = await self._ask_plugin()
        elif user.username:
            pair = f"{user.username}:{user.password}"
            authorization = f"Basic {b64encode(pair.encode()).decode()}"
        else:
            authorization = ""
        headers = [("Authorization", authorization), ("Impersonate-User", user.impersonate)]
        headers += [("Impersonate-Group", group) for group in user.as_groups]
        if not all(value.isprintable() for _, value in headers):
            raise BadCredentials("the token holds a line break or another control character")
        self._identity = self._identity._replace(headers=[pair for pair in headers if pair[1]])
        self._loaded_at = time.time()
        self._fresh_until = self._loaded_at + lifetime

    async def _ask_plugin(self) -> tuple[str, float]:
        # Imported late: it costs 0.3 s and 38 MB, which static credentials need not pay.
        from kubernetes_asyncio.config.kube_config import KubeConfigLoader

        logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)
        plugin = self._access.user.exec
        name = plugin.get("command") or self._provider.get("name")
        try:
            arguments = ["-c", _BOUNDED_RUN, name, *(plugin.get("args") or ())]
            bounded = plugin | {"command": sys.executable, "args": arguments}
            user = {"exec": bounded} if plugin else {"auth-provider": self._provider}
            loader = KubeConfigLoader(
                {
                    "current-context": "only",
                    "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
                    "clusters": [{"name": "only", "cluster": {"server": "unused"}}],
                    "users": [{"name": "only", "user": user}],
                }
            )
            loaded = SimpleNamespace(api_key={}, cert_file=None)
            await loader.load_and_set(loaded)
        except Exception:  # Whatever it says may quote the plugin's output.
            raise BadCredentials(
                f"the credential plugin {name} is missing, failed or took over "
                f"{_PLUGIN_LIMIT} s; run it by hand to see why"
            ) from None
        if loaded.cert_file:
            certificate = (Path(loaded.cert_file).read_bytes(), Path(loaded.key_file).read_bytes())
            if certificate != self._certificate:
                self._identity = self._identity._replace(tls=_tls(self._access, *certificate))
                self._certificate = certificate
        expiry = getattr(loader, "exec_plugin_expiry", None)
        lifetime = 0.8 * (expiry.timestamp() - time.time()) if expiry else 5 * _REREAD_AFTER
        return loaded.api_key.get("BearerToken", ""), max(lifetime, 1)


def _tls(access: Access, certificate: bytes, key: bytes) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, any given CA is a root.
    context.check_hostname = access.check_hostname and not access.server.insecure_skip_tls_verify
    if not access.check_dates:
        context.verify_flags |= _X509_NO_CHECK_TIME
    try:
        if access.server.insecure_skip_tls_verify:
            context.verify_mode = ssl.CERT_NONE
        elif authority := access.server.certificate_authority_data:
            context.load_verify_locations(cadata=pem_text(authority))
        elif not access.server.server.startswith("http://"):
            context.load_default_certs()
    except (ssl.SSLError, ValueError):
        raise BadCredentials("the CA data is not a PEM certificate") from None
    if certificate:
        with tempfile.NamedTemporaryFile() as file:  # OpenSSL loads keys only from files.
            file.write(certificate + b"\n" + key)
            file.flush()
            try:
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise BadCredentials("the client certificate and key are not a PEM pair") from None
    return context
