"""The fleet as `status`, `wait` and the dashboard show it."""
