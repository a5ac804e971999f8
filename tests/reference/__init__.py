"""The golden model: the C core's arithmetic again in plain Python floats, operation for operation.

It shows that the C is the same everywhere, not that it is right. A complex number is a pair
(re, im), and a matrix a list of rows.
"""
