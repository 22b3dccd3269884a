/* Footage that was not read in full, where an event may have gone unseen. */
SELECT camera, recorded_at, find, status, duration_s - covered_s AS unread_s, will_retry,
  coalesce(last_error, error) AS error, uri
FROM videos
WHERE status <> 'ok' OR last_error IS NOT NULL
ORDER BY camera, recorded_at, uri, find
