"""Every transmission in a recording: samples to cells, cells to sources, sources to rows."""
