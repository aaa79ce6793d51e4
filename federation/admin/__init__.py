"""What runs with the user's own rights, for the commands and the dashboard."""
