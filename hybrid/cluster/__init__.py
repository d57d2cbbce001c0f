"""Work on other machines that share a file system."""
