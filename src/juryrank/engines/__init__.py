"""Where shards live when one process's memory is not the place: on disk, or on a Ray cluster."""
