"""Who may enter and when, and what the door does about it. Pure: no I/O, and time is passed in."""
