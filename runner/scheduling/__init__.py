"""Who runs a file, and where: shards, workers, the queue and its batches."""
