"""Staff's refunds of decided matches, which the house pays."""
