"""Decides who plays whom, and keeps each player to one activity."""
