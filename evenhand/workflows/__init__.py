"""The methods, one for each command. Each says only what it does; `evenhand.runs` does the rest."""
