-- duckdb < duckdb.sql
COPY (
    SELECT -0.05::DECIMAL(9, 2) AS price, 123456789012345678901234.5678::DECIMAL(38, 4) AS big, -7::DECIMAL(20, 0) AS whole,
        DATE '2016-09-21' AS day, '1969-12-31 23:59:59.999'::TIMESTAMP_MS AS millis, TIME '01:02:03' AS clock,
        '01234567-89ab-cdef-0123-456789abcdef'::UUID AS id, [1, NULL] AS list, {a: 'x'} AS record, MAP {'k': 2} AS map,
        'ok'::ENUM ('sad', 'ok') AS mood
    UNION ALL BY NAME SELECT NULL AS price
) TO 'duckdb.parquet';

COPY (
    SELECT (h - 2147483648)::INTEGER AS i, (4294967295 - h)::UINTEGER AS u
    FROM (SELECT n * n * 2654435761 % 4294967296 AS h FROM range(2, 302) AS r(n))
) TO 'deltas.parquet' (PARQUET_VERSION v2);

-- With no compression or checksum in the way, a fuzzer reaches the encodings.
COPY (
    SELECT n, 'a' || n AS s, 'b' || n % 2 AS d, n / 3 AS f, n % 2 = 0 AS b, [[nullif(n % 3, 0)], []] AS l, MAP {'k': {x: n::INT}} AS m
    FROM range(30) AS r(n)
) TO 'uncompressed.parquet' (PARQUET_VERSION v2, COMPRESSION uncompressed);
