"""The command line: arguments, the console and the exit status."""
