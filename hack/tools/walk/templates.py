"""The kinds that are walked, each with the templates that it can have. No Pod ever runs."""

from federation.api import kinds
from hack.tools.walk.choices import ABSENT

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io/v1"
_APP = {"app": "walk"}
_RECREATE = {"kubefed.io/recreate": "true"}
GADGET = kinds.define("walk.example.com/v1", "Gadget")


def metadata(c, **annotations):
    notes = c.some("annotations", note=("a", "b", ""), owner=("shop",))
    if annotations:
        notes = (notes if isinstance(notes, dict) else {}) | annotations
    return {"labels": c.some("labels", tier=("web", "db"), track=("a", "")), "annotations": notes}


def _env(name):
    def make(c):
        sources = (
            {"value": "1"},
            {"value": "2"},
            {"value": ""},
            {},
            {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
            {"valueFrom": {"configMapKeyRef": {"name": "app", "key": "mode", "optional": True}}},
        )
        return {"name": name} | c.one("source", *sources)

    return make


def _container_port(number):
    def make(c):
        protocol = c.maybe("protocol", "TCP", "UDP")
        return {
            "containerPort": number,
            "name": c.maybe("name", f"a{number}", f"b{number}"),
            "protocol": protocol,
        }

    return make


def _probe(c):
    handlers = (
        {"httpGet": {"path": "/healthz", "port": 8080}},
        {"httpGet": {"port": "http", "scheme": "HTTPS"}},
        {"tcpSocket": {"port": 8080}},
        {"exec": {"command": ["true"]}},
        {"grpc": {"port": 9000}},
    )
    handler = c.maybe("handler", *handlers)
    return handler if handler is ABSENT else handler | {"periodSeconds": c.maybe("period", 5, 20)}


def _container(name, *, probes=True):
    def make(c):
        mount = {"name": "data", "mountPath": "/data", "readOnly": c.maybe("readOnly", True, False)}
        return {
            "name": name,
            "image": c.one("image", "app:1", "app:2", "app:latest"),
            "imagePullPolicy": c.maybe("pull", "Always", "Never"),
            "command": c.maybe("command", ["serve"], ["serve", "-v"], []),
            "env": c.items("env", _env("MODE"), _env("LEVEL"), _env("TOKEN"), repeats=True),
            "ports": c.items("ports", _container_port(80), _container_port(53), repeats=True),
            "resources": c.some(
                "resources",
                limits=({"memory": "1Gi"}, {"cpu": 1, "memory": "512Mi"}, {}),
                requests=({"cpu": "100m"}, {"cpu": 0.5, "memory": "64Mi"}),
            ),
            "livenessProbe": _probe(c.within("liveness")) if probes else ABSENT,
            "securityContext": c.some(
                "security", runAsUser=(0, 1000), capabilities=({"drop": ["ALL"]},)
            ),
            "volumeMounts": c.maybe("mounts", [mount], []),
        }

    return make


def _volume(name):
    sources = (
        {},
        {"emptyDir": {}},
        {"emptyDir": {"medium": "Memory"}},
        {"configMap": {"name": "app"}},
        {"secret": {"secretName": "db", "defaultMode": 256}},
        {"hostPath": {"path": "/var/log"}},
        {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    )
    return lambda c: {"name": name} | c.one("source", *sources)


def _pod(c, **fixed):
    accounts = ({"serviceAccountName": "a"}, {"serviceAccountName": "b"}, {"serviceAccount": "c"})
    toleration = {"key": "spot", "operator": "Exists"}
    spec = {
        "containers": c.items("containers", _container("app"), _container("proxy"), least=1),
        "initContainers": c.maybe("init", [{"name": "migrate", "image": "app:1"}], []),
        "volumes": c.items("volumes", _volume("data"), _volume("cache"), least=1),
        "nodeSelector": c.some("nodeSelector", disk=("ssd",), zone=("a", "b")),
        "tolerations": c.maybe("tolerations", [toleration], [toleration, toleration], []),
        "imagePullSecrets": c.items(
            "pulls", lambda c: {"name": "hub"}, lambda c: {"name": "own"}, repeats=True
        ),
        "securityContext": c.some("security", fsGroup=(1, 2), runAsNonRoot=(True, False)),
        "dnsPolicy": c.maybe("dns", "Default"),
        **c.one("account", {}, {}, {"serviceAccountName": ""}, *accounts),
    }
    notes = c.some("podAnnotations", checksum=("1", "2"))
    return {"metadata": {"labels": _APP, "annotations": notes}, "spec": spec | fixed}


def _workload(c, **spec):
    spec |= {"selector": {"matchLabels": _APP}, "template": _pod(c.within("pod"))}
    return {"metadata": metadata(c), "spec": spec | {"minReadySeconds": c.maybe("minReady", 0, 5)}}


def _strategy(c, other, *tunings):
    tuned = [{"rollingUpdate": tuning} for tuning in tunings]
    tuned.append(tuned[0] | {"type": "RollingUpdate"})
    return c.maybe("strategy", {}, {"type": "RollingUpdate"}, *tuned, *[{"type": other}] * 3)


def deployment(c):
    strategy = _strategy(c, "Recreate", {"maxSurge": 2}, {"maxSurge": "50%", "maxUnavailable": 0})
    return _workload(
        c, replicas=0, strategy=strategy, revisionHistoryLimit=c.maybe("history", 1, 2)
    )


def stateful_set(c):
    strategy = _strategy(c, "OnDelete", {"partition": 2})
    retention = c.some("retention", whenDeleted=("Delete",), whenScaled=("Delete", "Retain"))
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return _workload(
        c,
        replicas=0,
        serviceName="walk",
        updateStrategy=strategy,
        persistentVolumeClaimRetentionPolicy=retention,
        volumeClaimTemplates=[{"metadata": {"name": "state"}, "spec": claim}],
    )


def daemon_set(c):
    return _workload(c, updateStrategy=_strategy(c, "OnDelete", {"maxUnavailable": "10%"}))


def cron_job(c):
    pod = _pod(c.within("pod"), restartPolicy=c.one("restart", "Never", "OnFailure"))
    job = {"template": pod, "backoffLimit": c.maybe("backoff", 0, 2)}
    spec = {"schedule": c.one("schedule", "@daily", "0 3 * * *"), "suspend": True}
    spec |= {"concurrencyPolicy": c.maybe("concurrency", "Forbid"), "jobTemplate": {"spec": job}}
    return {"metadata": metadata(c), "spec": spec}


def service(c):
    def port(name, *numbers):
        return lambda c: {
            "name": name,
            "port": c.one("number", *numbers),
            "protocol": c.maybe("protocol", "TCP", "UDP"),
            "targetPort": c.maybe("target", 8080, "web"),
        }

    types = (
        {},
        {"type": "ClusterIP", "clusterIP": ""},
        {"clusterIP": "None"},
        {"type": "NodePort"},
        {"type": "NodePort", "externalTrafficPolicy": "Local"},
        {"type": "LoadBalancer"},
        {"type": "LoadBalancer", "externalTrafficPolicy": "Local"},
        {"type": "ExternalName", "externalName": "db.example.com"},
    )
    sticky = {"sessionAffinity": "ClientIP"}
    timed = sticky | {"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 60}}}
    spec = {
        "ports": c.items("ports", port("http", 80, 8000), port("dns", 53, 5353), least=1),
        "selector": c.some("selector", app=("a", "b"), track=("stable",)),
        **c.one("type", *types),
        **c.one("affinity", {}, sticky, timed),
    }
    return {"metadata": metadata(c, **_RECREATE), "spec": spec}


def ingress(c):
    backends = (
        {"service": {"name": "web", "port": {"number": 80}}},
        {"service": {"name": "web", "port": {"name": "http"}}},
        {"resource": {"apiGroup": "example.com", "kind": "Bucket", "name": "static"}},
    )

    def rule(host):
        def make(c):
            path = {"path": "/", "pathType": c.one("type", "Prefix", "Exact")}
            return {"host": host, "http": {"paths": [path | {"backend": c.one("to", *backends)}]}}

        return make

    spec = {
        "ingressClassName": c.maybe("class", "nginx", "traefik"),
        "defaultBackend": c.maybe("default", *backends),
        "rules": c.items(
            "rules", rule("a.example.com"), rule("b.example.com"), least=1, repeats=True
        ),
        "tls": c.maybe("tls", [{"secretName": "tls"}], []),
    }
    return {"metadata": metadata(c), "spec": spec}


def network_policy(c):
    rules = ([], [{}], [{"ports": [{"port": 53}]}])
    spec = {
        "podSelector": c.one("pods", {}, {"matchLabels": _APP}),
        "policyTypes": c.maybe("types", ABSENT, ["Egress"], []),
        "ingress": c.maybe("ingress", *rules),
        "egress": c.maybe("egress", *rules),
    }
    return {"metadata": metadata(c), "spec": spec}


def role(c):
    def rule(resource):
        return lambda c: {
            "apiGroups": [""],
            "resources": [resource],
            "verbs": c.one("verbs", ["get"], ["get", "list"]),
            "resourceNames": c.maybe("names", ["a"], []),
        }

    rules = c.items("rules", rule("pods"), rule("secrets"), repeats=True)
    return {"metadata": metadata(c), "rules": rules}


def role_binding(c):
    def subject(kind):
        return lambda c: {"kind": kind, "name": c.one("name", "walk-a", "walk-b")}

    subjects = c.items("subjects", *map(subject, ("User", "Group", "ServiceAccount")), repeats=True)
    ref = {"apiGroup": _RBAC, "kind": "Role", "name": c.one("role", "a", "b")}
    return {"metadata": metadata(c, **_RECREATE), "subjects": subjects, "roleRef": ref}


def secret(c):
    return {
        "metadata": metadata(c, **_RECREATE),
        "type": c.maybe("type", "Opaque", "example.com/token"),
        "data": c.some("data", a=("MQ==", "Mg==", ""), b=("Mw==",)),
        "stringData": c.some("text", b=("four",), c=("five", "")),
    }


def config_map(c):
    text, binary = c.one("where", ({"logo": "x"}, {}), ({}, {"logo": "eA=="}), ({}, {}))
    data = {key: c.maybe(key, "1", "2", "") for key in ("a", "b.conf")} | text
    return {"metadata": metadata(c), "data": data, "binaryData": binary}


def webhooks(c):
    def hook(name):
        def make(c):
            # No server has this group, so the webhook is never called.
            rule = {
                "apiGroups": ["unserved.example.com"],
                "apiVersions": ["v1"],
                "resources": ["*"],
            }
            rule |= {"operations": c.one("operations", ["CREATE"], ["CREATE", "UPDATE"])}
            to = {"namespace": "default", "name": "hook", "port": c.maybe("port", 8443)}
            config = c.one("to", {"service": to}, {"url": "https://hook.invalid/check"})
            return {
                "name": name,
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "clientConfig": config | {"caBundle": c.maybe("ca", "", None, "Y2E=")},
                "rules": c.maybe("rules", [rule], [rule, rule], []),
                "failurePolicy": c.maybe("failure", "Ignore", "Fail"),
                "namespaceSelector": c.maybe("namespaces", {}, {"matchLabels": _APP}),
                "matchConditions": c.maybe("match", [{"name": "all", "expression": "true"}], []),
            }

        return make

    hooks = c.items("webhooks", hook("a.example.com"), hook("b.example.com"))
    return {"metadata": metadata(c), "webhooks": hooks}


def gadget(c):
    def listener(name):
        return lambda c: {
            "name": name,
            "port": c.maybe("port", 1, 2),
            "tls": c.some("tls", secret=("a",)),
        }

    spec = {
        "size": c.maybe("size", 1, 2, None),
        "mode": c.maybe("mode", "Fast", "Safe"),
        "listeners": c.items("listeners", listener("a"), listener("b")),
        "zones": c.items("zones", lambda c: "a", lambda c: "b", lambda c: "c"),
        "selector": c.some("selector", app=("a", "b"), track=("stable",)),
        "limits": c.some("limits", cpu=("1", "2"), memory=("1Gi",)),
        "source": c.maybe(
            "source", {"git": {"url": "a"}}, {"git": {"url": "a", "ref": "v1"}}, {"image": "b"}
        ),
        "values": c.maybe(
            "values", {}, {"a": 1}, {"a": True}, {"a": {"b": [1, 1]}}, {"a": {}}, {"a": None}
        ),
    }
    return {"metadata": metadata(c), "spec": spec}


def _gadget_crd():
    text, number = {"type": "string"}, {"type": "integer"}
    texts = {"type": "object", "additionalProperties": text}

    def of(**properties):
        return {"type": "object", "properties": properties}

    def listed(items, sort, **more):
        return {"type": "array", "items": items, "x-kubernetes-list-type": sort, **more}

    listener = of(name=text, port=number | {"default": 80}, tls=of(secret=text))
    one_source = [{"rule": "has(self.git) != has(self.image)"}]
    spec = of(
        size=number,
        mode=text | {"default": "Safe"},
        listeners=listed(
            listener | {"required": ["name"]}, "map", **{"x-kubernetes-list-map-keys": ["name"]}
        ),
        zones=listed(text, "set"),
        selector=texts | {"x-kubernetes-map-type": "atomic"},
        limits=texts,
        source=of(git=of(url=text, ref=text | {"default": "main"}), image=text)
        | {"x-kubernetes-validations": one_source},
        values={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    )
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": of(spec=spec)},
    }
    names = {"kind": GADGET.kind, "plural": GADGET.plural_name}
    return kinds.CRD.new(
        GADGET.name,
        spec={"group": GADGET.group, "scope": GADGET.scope, "names": names, "versions": [version]},
    )


GADGET_CRD = _gadget_crd()
TEMPLATES = {
    kinds.DEPLOYMENT: deployment,
    kinds.define("apps/v1", "StatefulSet"): stateful_set,
    kinds.define("apps/v1", "DaemonSet"): daemon_set,
    kinds.define("batch/v1", "CronJob"): cron_job,
    kinds.SERVICE: service,
    kinds.INGRESS: ingress,
    kinds.define("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"): network_policy,
    kinds.CLUSTER_ROLE: role,
    kinds.define(f"{_RBAC}/v1", "RoleBinding"): role_binding,
    kinds.SECRET: secret,
    kinds.CONFIG_MAP: config_map,
    kinds.define(_ADMISSION, "ValidatingWebhookConfiguration", namespaced=False): webhooks,
    kinds.define(_ADMISSION, "MutatingWebhookConfiguration", namespaced=False): webhooks,
    GADGET: gadget,
}
