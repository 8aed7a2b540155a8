"""From any table to encoded rows, and from positions back to the caller's own rows.

`frames` hides the table's type, `columns` finds what each column holds, `schema` gives it a role,
and `encoding` packs the measured ones for the core. `labels` does the same for classes.
"""
