"""Every rule of the runtime, as pure functions of a run's events.

`record` is what a run is made of, `rules` decide what a command may do, `answer` decides what may
be said, and `decide` is the one way in. Nothing here does I/O, reads a clock or draws a number.
"""
