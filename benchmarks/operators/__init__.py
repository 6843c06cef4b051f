"""The portfolio on a user's operators, integer spaces, failures and many workers."""
