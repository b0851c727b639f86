"""The public functions, with a file for each command. `cli` gives them their flags."""
