"""The front end for pictures: from image files to features."""
