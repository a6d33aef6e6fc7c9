"""Tables in and tables out. The words for them are in `abm.visualizations`."""
