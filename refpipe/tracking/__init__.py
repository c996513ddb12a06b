"""Pictures to one person's landmarks."""
