"""Put a prop in the hands. Start at `taking.py`."""
