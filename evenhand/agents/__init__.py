"""The agents: base classes, and a package of roles for each method. A role's file holds its prompt too."""
