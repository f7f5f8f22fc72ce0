"""The steps of install/reader.sh that need Python."""
