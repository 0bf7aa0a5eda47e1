"""Joint draws of what the newest periods will end at, from releases or report dates.

`restatements` learns the growth to come from a release history, and `reports` from a line list.
`course` weighs that growth against each series' own course, and `draws` turns it into values.
"""

from epitide.repair.nowcast.draws import completion

__all__ = ["completion"]
