"""The record of every transfer, the only code that moves coins, and the checks of both."""
