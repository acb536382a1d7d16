"""How results, progress and errors look in a terminal."""
