"""What a configuration is, how it is checked and how it is rendered, whatever its source."""
