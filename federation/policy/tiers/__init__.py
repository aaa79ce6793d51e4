"""Pure decisions about tiers and Spaces."""
