"""A run's scores against people's labels: metrics, result tables and `evenhand validate`."""
