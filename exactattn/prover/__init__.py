"""Sorted terms and the checking of a step: all that a lesson's `proved` trusts."""
