"""The problems, peers and scores behind `accuracy.py`."""
