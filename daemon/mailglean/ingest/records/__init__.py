"""Working out an owner's records from what each mail states and from the owner's edits.

`reading` turns a stored mail into mentions, `grouping` decides which mentions are about one thing, and
`states` says what is true of each group. Their result does not depend on the order in which mail was stored.
`linking` keeps the store up to date, and `reach` finds the few records that a changed mail can affect.
"""
