"""Reports, exports and the logbook."""
