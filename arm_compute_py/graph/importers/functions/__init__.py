"""The Functions that importers share.

An importer never sees a shape or a type, so these take shapes and axes as operands, and numbers of every type.
"""
