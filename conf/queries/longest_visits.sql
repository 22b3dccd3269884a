/* Who stayed longest in a zone over one week, and for how long they were in view. */
SELECT v.camera, v."zone", v.track_id, v.started_at, v.duration_s AS stayed_s,
  t.duration_s AS in_view_s, v.uri, v.start_s
FROM visits AS v JOIN tracks AS t ON t.track_id = v.track_id
WHERE v.dt BETWEEN '2026-12-01' AND '2026-12-07' AND t.dt BETWEEN '2026-11-30' AND '2026-12-07'
ORDER BY v.duration_s DESC, v.track_id
LIMIT 100
