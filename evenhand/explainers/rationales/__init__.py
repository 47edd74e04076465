"""InterFair's classifier, which predicts from a few words that it picks, and lets people correct the pick."""
