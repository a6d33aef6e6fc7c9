"""The reports of studies, searches and fits: one kind of document, its sentences, and its two renderers."""
