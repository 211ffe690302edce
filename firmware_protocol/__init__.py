"""What a robot and its host say to each other, with no I/O and no clock."""
