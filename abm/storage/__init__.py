"""Files on disk: archives without pickle, spreadsheets, and the result folder."""
