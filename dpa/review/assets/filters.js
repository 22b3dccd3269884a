// What the address lets through: by camera, class, time and confidence.

const NO_TIMES = { since: "", sinceTime: "", until: "", untilTime: "", folds: "" };
const NO_FILTERS = { camera: "", find: "", ...NO_TIMES, opens: "", closes: "", confidence: "" };

const wallOf = (date, time) => Date.parse(`${date}T${time ?? "00:00"}Z`) / 1000;
const lostSpans = (video) => (video.isDoubtful ? [[0, video.length]] : video.unread);

// `folds` says which of autumn's repeated hours each end means.
function timesFor(span) {
  if (!span) return NO_TIMES;
  const ends = [Math.floor(span[0]), Math.ceil(span[1])];
  const [[since, sinceTime], [until, untilTime]] = ends.map((time) => wallText(time).split("T"));
  const folds = ends.map((time) => fromWall(toWall(time)).indexOf(time)).join("");
  return { since, sinceTime, until, untilTime, folds };
}

class Filters {
  constructor(state) {
    Object.assign(this, { camera: state.camera, find: state.find, confidence: state.confidence / 100 || 0 });
    [this.opens, this.closes] = [state.opens, state.closes].map((time) => wallOf("1970-01-01", time) || 0);
    const isMinute = this.opens === this.closes && state.opens && state.closes;
    this.openFor = isMinute ? 60 : modulo(this.closes - this.opens, DAY) || DAY;

    // A time with no date is on the other end's date, or else the footage's first.
    const usual = state.since ?? state.until ?? wallText(report.dated?.span[0] ?? 0).slice(0, 10);
    const first = wallOf(state.since ?? (state.sinceTime && usual), state.sinceTime);
    let last = wallOf(state.until ?? (state.untilTime && usual), state.untilTime);
    if (!state.untilTime || (!state.until && last < first)) last += DAY;
    else if (last === first && !state.folds) last += 60;
    const instant = (wall, fold) => fromWall(wall).at(fold) ?? fromWall(wall)[0];
    this.since = Number.isNaN(first) ? -Infinity : instant(first, state.folds?.[0] ?? 0);
    this.until = Number.isNaN(last) ? Infinity : instant(last, state.folds?.[1] ?? -1);
    this.isTimed = this.since > -Infinity || this.until < Infinity || this.openFor < DAY;
  }

  hasLane({ camera, find }) {
    return (this.camera ?? camera) === camera && (this.find ?? find) === find;
  }

  // How much of a span of the clock passes.
  secondsOf(start, end) {
    const [from, to] = [Math.max(start, this.since), Math.min(end, this.until)];
    if (from >= to || this.openFor === DAY) return Math.max(to - from, 0);
    const openUntil = (wall) => Math.floor(wall / DAY) * this.openFor + Math.min(modulo(wall, DAY), this.openFor);
    const opened = toWall(from) - this.opens;
    return openUntil(Math.max(toWall(to) - this.opens, opened + 1e-3)) - openUntil(opened);
  }

  // Whether any of a span of a video passes. An empty span counts as an instant.
  hasTime(video, start, end) {
    if (!this.isTimed || !video.isDated) return !this.isTimed;
    return this.secondsOf(video.position + start, video.position + Math.max(end, start + 1e-3)) > 0;
  }

  hasEvent({ video, start, end, confidence }) {
    return this.hasLane(video) && (confidence ?? 1) >= this.confidence && this.hasTime(video, start, end);
  }

  // The chosen time, of which an open end goes with the footage's.
  spanOver([start, end]) {
    const from = this.since > -Infinity ? this.since : this.until > start ? start : this.until - DAY;
    const to = this.until < Infinity ? this.until : this.since < end ? end : this.since + DAY;
    return from < to ? [from, to] : [start, end];
  }

  words() {
    const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 16);
    const chosen = [
      this.camera && `camera ${this.camera}`,
      this.find && `class ${this.find}`,
      this.since > -Infinity && `from ${clockText(this.since)}`,
      this.until < Infinity && `until ${clockText(this.until)}`,
      this.openFor < DAY && `each day ${clock(this.opens)}–${clock(this.opens + this.openFor)}`,
      this.confidence && `confidence ≥ ${percent(this.confidence)}`,
    ];
    return `Filters: ${chosen.filter(Boolean).join(", ") || "none"}.`;
  }

  // What could make the chosen footage look quieter than it was.
  caveats() {
    if (this.since >= this.until) return ["From is not before Until."];
    const videos = report.videos.filter((video) => this.hasLane(video));
    const files = (test) => new Set(videos.filter(test).map((video) => video.folder + video.name)).size;
    const unread = files((video) => lostSpans(video).some((span) => this.hasTime(video, ...span)));
    const unseen = files((video) => video.unseen.some(([start, end]) => this.hasTime(video, start, end)));
    const unscanned = this.find ? allLanes.filter((lane) => lane.isUnscanned && this.hasLane(lane)) : [];
    const undated = this.isTimed ? files((video) => !video.isDated) : 0;
    return [
      !videos.some((video) => this.hasTime(video, 0, video.length)) && "No scanned recording matches.",
      this.isTimed && report.dated && this.unrecorded(report.dated),
      this.isTimed && report.limits.length && `This report is limited: ${report.limits.join(", ")}.`,
      unread && `Events may be missing: ${counted(unread, "video")} here could not be read in full.`,
      unseen && `Events may be missing: the camera could not see for part of ${counted(unseen, "video")} here.`,
      unscanned.length && `Not scanned for ${this.find}: ${camerasOf(unscanned)}.`,
      undated && `The time filter leaves out ${counted(undated, "video")} of unknown time.`,
    ].filter(Boolean);
  }

  unrecorded({ span, lanes }) {
    const [from, to] = this.spanOver(span);
    const chosen = lanes.filter((lane) => !lane.isUnscanned && this.hasLane(lane));
    const seconds = chosen.map((lane) =>
      [[from, span[0]], ...lane.gaps, [span[1], to]].reduce((sum, gap) => sum + this.secondsOf(...gap), 0),
    );
    const lacking = chosen.filter((_, place) => seconds[place] > report.jitter);
    const most = `${lacking.length > 1 ? "up to " : ""}${durationText(Math.max(...seconds))}`;
    return lacking.length && `No recording is here for ${most} of this time: ${camerasOf(lacking)}.`;
  }
}

function camerasOf(lanes) {
  const names = [...new Set(lanes.map((lane) => lane.camera))];
  return names.slice(0, 10).join(", ") + (names.length > 10 ? ` and ${names.length - 10} more` : "");
}
