"""Random edits of templates, each checked against a plain create."""
