"""Each module here is a subcommand of `arm-compute`, found by its name.

Its docstring is its help. It defines `add_arguments(parser)`, and `execute(arguments)`, which may return an exit
status. `arm-compute --help` imports them all, so a heavy library is imported where it is first needed.
"""
