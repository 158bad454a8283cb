"""Players who make the web client's calls, as a browser sends them, without a browser."""
