/* What was in view between two UTC times, and where in which file to look. */
SELECT camera, find, started_at, ended_at, confidence, uri, start_s, end_s
FROM events
WHERE ended_at > TIMESTAMP '2026-12-01 22:00:00'
  AND started_at < TIMESTAMP '2026-12-02 06:00:00'
  -- dt is the day on which a file began, so start a day early.
  AND dt BETWEEN '2026-11-30' AND '2026-12-02'
ORDER BY started_at, camera, find, uri
