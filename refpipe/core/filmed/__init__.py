"""What a camera saw: clips, landmarks and views."""
