/* How many crossed each line each way, by UTC hour, over one week. Hours with none have no row. */
SELECT camera, find, line, date_trunc('hour', crossed_at) AS utc_hour,
  count(CASE WHEN direction = 'forward' THEN 1 END) AS forward,
  count(CASE WHEN direction = 'backward' THEN 1 END) AS backward
FROM crossings
WHERE dt BETWEEN '2026-12-01' AND '2026-12-07'
GROUP BY 1, 2, 3, 4
ORDER BY 1, 2, 3, 4
