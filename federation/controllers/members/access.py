"""How to reach a member that is registered with a Secret."""

import binascii
from base64 import b64decode
from dataclasses import dataclass

from msgspec.structs import replace

from federation.api.cluster import ClusterSpec
from federation.api.meta import Json
from federation.kube import kubeconfig
from federation.kube.documents import BadFile
from federation.kube.errors import BadCredentials
from federation.kube.kubeconfig import Access, Server, UnsafeKubeconfig, User


@dataclass(frozen=True)
class NoAccess:
    """Why a member has no usable credentials."""

    reason: str


def credentials_in(secret: Json) -> dict[str, bytes]:
    data = secret.get("data") or {}
    return {key: b64decode(data[key]) for key in ("token", "kubeconfig") if data.get(key)}


def token_text(token: bytes, secret_name: str) -> str:
    try:
        return token.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadCredentials(f"the token in Secret {secret_name} is not UTF-8 text") from None


def access_for(spec: ClusterSpec, secret_name: str, secret: dict[str, bytes] | None) -> Access:
    """Combine a KubeFedCluster with its Secret. The spec wins over a kubeconfig in the Secret."""
    if secret is None:
        raise BadCredentials(f"Secret {secret_name} does not exist in the system namespace")
    if "kubeconfig" in secret:
        try:
            access = kubeconfig.from_untrusted(secret["kubeconfig"], f"Secret {secret_name}")
        except UnsafeKubeconfig as error:
            fix = "inline the credentials, or give the controller this member as a file"
            raise BadCredentials(f"{error}; {fix}") from None
        except BadFile as error:
            raise BadCredentials(str(error)) from None
    elif "token" not in secret:
        raise BadCredentials(f"Secret {secret_name} holds neither `token` nor `kubeconfig`")
    elif not spec.api_endpoint:
        raise BadCredentials("spec.apiEndpoint is needed beside a token")
    else:
        access = Access(Server(), User(token=token_text(secret["token"], secret_name)))
    try:
        authority = b64decode(spec.ca_bundle)
    except binascii.Error:
        raise BadCredentials("spec.caBundle is not base64") from None
    server = replace(
        access.server,
        server=spec.api_endpoint or access.server.server,
        certificate_authority_data=authority or access.server.certificate_authority_data,
        proxy_url=spec.proxy_url or access.server.proxy_url,
        insecure_skip_tls_verify="*" in spec.disabled_tls_validations,
    )
    return replace(
        access,
        server=server,
        check_hostname="SubjectName" not in spec.disabled_tls_validations,
        check_dates="ValidityPeriod" not in spec.disabled_tls_validations,
    )
