"""Models of several inputs."""
