"""The local stack: PostgreSQL, nats-server and the four services as children of one process.

`up.run` is that process. Other programs find it with `status.read_status`, start one of their own
with `launch.throwaway_stack`, and break it on purpose through `control.RunningStack`.
"""
