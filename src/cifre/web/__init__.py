"""The web front: a page to review a workspace, and an HTTP API to read pictures. Needs the extra `web`."""
