"""The tasks that networks do, the manifest that names a model for each, and their backends."""
