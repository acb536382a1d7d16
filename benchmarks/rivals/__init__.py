"""The scripts that a researcher would write in place of `pipeline extract`. They import nothing of this project."""
