"""What is asked for, where it goes, and what came before it."""
