"""Camera, pins, keypad and clock. Libraries that only a Pi has are imported when a part is opened."""
