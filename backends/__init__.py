"""From a lowered module to C sources, and from those to an executable."""
