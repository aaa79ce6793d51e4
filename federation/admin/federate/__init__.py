"""`federation federate`: pure conversions from plain objects and charts to federated objects."""
