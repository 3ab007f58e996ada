version: 1
description: Counts page views by address and month, with a directory for each year, from a raw Apache log.
input: {format: apache}
stages:
  # A page that an address asks for again within a minute is one view.
  - steps:
      - filter: method == "GET" and status < 400
      - filter: not (path matches '[.](css|js|png|jpg|gif|ico)([?]|$)')
      - set:
          year: year(time)
          month: month(time)
          minute: format(time, "%d %H:%M")
    key: [address, year, month, minute, path]
    aggregate:
      requests: count()
  - key: [year, address, month]
    aggregate:
      views: count()
      requests: sum(requests)
    partition: {folders: year}
