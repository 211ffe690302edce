"""The real sketches on an emulated ATmega328P, with their pins wired to the worlds' physics."""
