"""What the commands do, as plain functions over objects."""
