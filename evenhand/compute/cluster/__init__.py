"""Local models on a pool of Ray actors. Ray is imported only once a cluster is opened."""

from evenhand.compute.cluster.pool import Cluster, current_cluster
from evenhand.compute.cluster.remote import Remote

__all__ = ["Cluster", "Remote", "current_cluster"]
