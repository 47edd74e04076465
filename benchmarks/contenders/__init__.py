"""One debate, written for each library.

Each module has `debates(setup)`: a context that opens clients and storage, and yields the function that
holds a debate on every lineup and returns the last rulings.
"""
