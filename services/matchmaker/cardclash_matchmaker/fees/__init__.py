"""The fees on offer: the setting's, or those that an operator has put in their place."""
