version: 1
description: Counts requests by address and month, partitioned by year.
skip-bad: true
input:
  format: text
  columns:
    - client_ip
    - full_request_date
    - day
    - month
    - month_num: {type: int, required: true}
    - year: {type: int, required: true}
    - hour
    - minute
    - second
    - timezone
    - http_verb
    - uri
    - http_status_code
    - bytes_returned
    - referrer
    - user_agent
key: [client_ip, year, month_num]
aggregate:
  requests: count()
partition: {modulo: year, parts: 3}
