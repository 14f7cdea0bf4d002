"""What outlasts the process: one SQLite database, which only the daemon's loop writes.

Anyone may read it, through `reading`. To change it from another thread or process, use `daemon.control.ask`.
"""
