"""The front end for speech."""
