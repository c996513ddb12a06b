"""Make one scene of performers who were each solved alone. Start at `meeting.py`."""
