"""The robots' motors and sensors, as a sketch meets them at its pins."""
