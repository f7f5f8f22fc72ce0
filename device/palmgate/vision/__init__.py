"""From a frame to a palm: locators and quality."""
