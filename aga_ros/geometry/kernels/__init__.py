"""The inner loops of alignment, compiled by Numba.

Importing Numba takes a good part of a second, so these modules are imported where they are first
used. The compiled code is cached on disk.
"""
