"""What a player has won or lost in play, by day and by week."""
