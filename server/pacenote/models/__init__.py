"""Providers of text: one file each, behind `base.Model`."""
