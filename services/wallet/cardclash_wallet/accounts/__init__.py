"""What an account holder sees and sets, and its coins from the mint."""
