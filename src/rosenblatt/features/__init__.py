"""Columns to numbers: typing, scaling, categories, text and crosses."""
