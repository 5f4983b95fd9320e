"""The table in the browser: a local server, and the files of its two pages."""

LOOPBACK, USUAL_PORT = "127.0.0.1", 8642
