"""The reports of a calibration, and of the predictions of real experiments."""
