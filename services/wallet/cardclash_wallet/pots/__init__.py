"""A paid match's fees, from the pairing that takes them to the ending that pays them out."""
