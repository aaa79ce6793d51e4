"""`federation migrate`: taking a host over from KubeFed."""
