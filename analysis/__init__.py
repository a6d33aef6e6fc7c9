"""Result tables in, tables out."""
