"""What a run takes from an earlier one, so that it need not make it again."""
