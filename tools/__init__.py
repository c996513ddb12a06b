"""Builds and checks that are run from the Makefile. Not part of the installed package."""
