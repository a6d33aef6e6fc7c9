"""What a run takes at its start from a catalogue, a fit, a log, a survey or a calibration."""
