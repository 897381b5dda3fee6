"""How good a score is, and what follows from it. Arrays in, tables out."""
