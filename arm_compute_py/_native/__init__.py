"""What SCons builds: the kernel libraries, their cffi declarations, the replay module and a manifest."""
