"""From a recording to its blocks, and from those to bearings."""
