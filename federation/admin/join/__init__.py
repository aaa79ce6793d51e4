"""`federation join`: an account on a member, and its registration on the host."""
