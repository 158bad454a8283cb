"""Matches between friends: lobbies, invitations and rematches."""
