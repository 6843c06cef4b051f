"""Running many searches."""
