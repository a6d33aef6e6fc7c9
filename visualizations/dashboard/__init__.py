"""The dashboard: one run on Mesa's SolaraViz, to watch and to change by hand."""
