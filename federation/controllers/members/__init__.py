"""The KubeFedCluster controller: each member's credentials, health and identity."""
