"""The HTTP front: routes, their guards and the status page."""
