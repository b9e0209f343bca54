"""The `dynascope` command. Its modules import the library only when they compute."""
