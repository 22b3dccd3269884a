/* What each run read, decoded and asked the detector, newest first. */
SELECT scan_id, started_at, date_diff('millisecond', started_at, ended_at) / 1e3 AS wall_s,
  videos, failed, round(duration_s / 3600, 2) AS footage_h, round(cpu_s / 3600, 3) AS cpu_h,
  round(bytes_read / 1e9, 3) AS read_gb, detector_calls,
  round(1e2 * detector_calls / nullif(samples, 0), 2) AS inspected_percent,
  round(1e2 * frames_decoded / nullif(frames_total, 0), 2) AS decoded_percent
FROM scans
ORDER BY started_at DESC, scan_id
