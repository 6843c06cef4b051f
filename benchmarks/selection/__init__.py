"""The two selectors, NashArchive and NashScheduler."""
