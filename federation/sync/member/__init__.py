"""What one lane does on its member: watch, apply and prune."""
