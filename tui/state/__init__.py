"""What the screens share: the open data, the runs, background jobs and navigation."""
