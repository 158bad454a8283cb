"""Quick matches and practice: tickets, and who pairs with whom."""
