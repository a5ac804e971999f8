"""Measuring each channel's gain and phase from a source whose response is known."""
