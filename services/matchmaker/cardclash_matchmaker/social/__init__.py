"""Friends, blocks, and the XP that friends can earn from each other."""
