"""The lessons for an audience: as slides with a live kernel, and as exported pages."""
