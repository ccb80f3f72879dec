"""Runs the IR on abstract values. It knows no language: front ends and library models tell it what things mean."""
