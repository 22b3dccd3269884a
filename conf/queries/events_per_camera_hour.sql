/* Events per camera and UTC hour, over one week of recordings. */
SELECT camera, find, date_trunc('hour', started_at) AS utc_hour,
  count(*) AS events, round(sum(end_s - start_s), 1) AS seconds_in_view
FROM events
WHERE dt BETWEEN '2026-12-01' AND '2026-12-07'
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
