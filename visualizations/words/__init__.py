"""The words for numbers, measures, settings and versions, which figures, reports and the dashboard share."""
