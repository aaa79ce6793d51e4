"""Pure decisions about staged rollouts."""
