"""A transmitter on the map: results to sightings, sightings to rays, rays to a fix."""
