"""Each module here is a subcommand of `arm-compute`, found by its name.

Its docstring and its `EXAMPLES` of arguments are its help. It defines `add_arguments(parser)`, and
`execute(arguments)`, which may return an exit status. `arm-compute --help` imports them all, so a heavy library is
imported where it is first needed.
"""
