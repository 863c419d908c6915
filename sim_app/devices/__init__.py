"""Sticks, keyboard, mouse, serial panels and head trackers."""
