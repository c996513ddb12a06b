"""What every stage may do to a body: plant it, rest it, resize it and measure it. Needs only numpy."""
