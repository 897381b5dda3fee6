"""The forms of `--model`. Each turns rows into a Split, and says enough of itself to be named again."""
