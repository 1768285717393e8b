"""Who runs a file, and where.

`shards` divides a suite between machines. Within one machine:

- `workers` decides how many workers there are, and `pool` gives each one a thread.
- Each worker takes its work from the one `queue`. Start reading there.
- The queue asks `occupancy` what room is free, and has the `packer` make a `batch` of tasks.
- A running file is in one of the `rounds`. Its `pace` says whether another worker should join it.
- `progress` shows all this to the user.
"""
