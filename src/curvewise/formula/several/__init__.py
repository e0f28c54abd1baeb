"""The search for a formula of several inputs."""
