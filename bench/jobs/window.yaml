version: 1
description: Numbers each day's sales, and gives their running total.
key: day
order: id
window:
  n: rowNumber()
  total: sum(cents)
