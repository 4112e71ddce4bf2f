"""The problems that come with tdlab."""
