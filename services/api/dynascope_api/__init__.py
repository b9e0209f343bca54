"""The HTTP API: thin routes over `dynascope_jobs`."""
