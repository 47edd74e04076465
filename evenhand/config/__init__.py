"""Which model takes which role: the TOML schema, the presets of local models, and users' plugins."""
