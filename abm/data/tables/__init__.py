"""Reading the columns of a table, in any of the formats that people save."""
