"""Makes the jars and the Android archive."""
