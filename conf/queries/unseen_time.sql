/* For how long could each camera not see on one day, and why? */
SELECT camera, kind, count(*) AS outages,
  sum(date_diff('second', started_at, ended_at)) AS seconds
FROM outages
WHERE dt = '2026-12-01'
GROUP BY camera, kind
ORDER BY camera, kind
