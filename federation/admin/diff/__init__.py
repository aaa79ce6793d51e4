"""`federation diff`: what a change would do, found by dry runs."""
