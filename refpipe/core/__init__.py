"""The types that pass between the stages, their maths, and errors. Needs only numpy."""
