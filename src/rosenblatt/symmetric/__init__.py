"""Networks whose weights are equal both ways, and which therefore have an energy."""
