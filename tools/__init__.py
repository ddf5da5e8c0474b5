"""The commands, and the program object that they and the Python API share."""
