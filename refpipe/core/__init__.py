"""The four types that data moves through, and the maths they share. Needs numpy alone."""
