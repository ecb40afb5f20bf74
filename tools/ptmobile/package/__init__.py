"""What ships beside a library: the kit for CMake and pkg-config, and the notices."""
