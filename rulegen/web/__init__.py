"""The workbench in a browser. It holds no logic of its own, and needs the extra `web`."""
