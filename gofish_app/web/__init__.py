"""The table in the browser: a local server, and the files of its two pages."""
