"""Reading what a person says about a prediction's reasons."""
