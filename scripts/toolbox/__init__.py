"""Installs the programs that the make targets need and this machine lacks, into .tools/.

It needs no root. It runs before there is a .venv, so it keeps to Python 3.10's standard library.
"""
