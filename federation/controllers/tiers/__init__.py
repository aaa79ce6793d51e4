"""The tier and Space controllers."""
