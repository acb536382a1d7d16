"""The formats with a word a row and mentions as brackets: CONLLUA, CorefUD CoNLL-U and CoNLL-2012."""
