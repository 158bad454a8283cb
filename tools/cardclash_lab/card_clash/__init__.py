"""Card Clash offline: scenarios, rival policies, simulations and the search for exploits."""
