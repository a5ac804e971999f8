"""What every layer uses: argument checks, safe files, progress, statuses and instruction sets."""
