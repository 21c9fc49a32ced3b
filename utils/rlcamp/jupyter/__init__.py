"""JupyterLab as the course opens it, with a small extension: lab links, and the slide deck."""
