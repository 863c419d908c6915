"""State, controls, the Pilot interface, geometry, units and paths."""
