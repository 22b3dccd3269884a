/* For how long could each camera not see on two days, and why? */
SELECT camera, kind, count(*) AS outages,
  sum(date_diff('second', started_at, ended_at)) AS seconds
FROM outages
WHERE dt BETWEEN '2026-12-01' AND '2026-12-02'
GROUP BY camera, kind
ORDER BY camera, kind
