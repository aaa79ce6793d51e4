"""What is written to the host: finalizers, holders, statuses and Events."""
