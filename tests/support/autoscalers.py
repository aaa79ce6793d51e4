"""An autoscaler of the Deployment `web`."""

from federation.api import kinds

HPA = kinds.define("autoscaling/v2", "HorizontalPodAutoscaler")


def autoscaler(namespace="", **target):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"} | target
    return HPA.new("scaler", namespace, spec={"scaleTargetRef": target, "maxReplicas": 9})
