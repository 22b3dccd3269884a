// The form that narrows the events by camera, class, time and confidence.

class Filters {
  constructor(form, lanes, onChange) {
    Object.assign(this, { form, lanes });
    this.fields = form.elements;
    this.choices = {};
    for (const name of ["camera", "find"]) {
      this.choices[name] = [...new Set(lanes.map((lane) => lane[name]))].sort();
      this.choices[name].forEach((text, place) => this.fields[name].add(new Option(text, place)));
    }
    this.clear();
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", (event) => {
      this.read(event.target.name);
      onChange();
    });
    byId("clear").addEventListener("click", () => {
      this.clear();
      onChange();
    });
  }

  clear() {
    this.form.reset();
    this.setSpan(null);
    this.read();
  }

  // The span is kept apart from its text, which is ambiguous in autumn's repeated hour.
  setSpan(span) {
    [this.since, this.until] = span ? [Math.floor(span[0]), Math.ceil(span[1])] : [-Infinity, Infinity];
    for (const name of ["since", "until"]) {
      Object.assign(this.fields[name], { step: span ? 1 : 60, value: span ? wallText(this[name]) : "" });
    }
  }

  read(changed) {
    const seconds = (name) => this.fields[name].valueAsNumber / 1000;
    if (changed === "since") this.since = this.fields.since.value ? fromWall(seconds("since"))[0] : -Infinity;
    if (changed === "until") this.until = this.fields.until.value ? fromWall(seconds("until")).at(-1) : Infinity;
    this.camera = this.choices.camera[this.fields.camera.value];
    this.find = this.choices.find[this.fields.find.value];
    this.opens = seconds("opens") || 0;
    this.openFor = modulo((seconds("closes") || 0) - this.opens, DAY) || DAY;
    this.confidence = this.fields.confidence.value / 100;
    byId("least").textContent = percent(this.confidence);
  }

  get isTimed() {
    return this.since > -Infinity || this.until < Infinity || this.openFor < DAY;
  }

  hasLane({ camera, find }) {
    return (this.camera ?? camera) === camera && (this.find ?? find) === find;
  }

  // Whether any of a span of a video passes. An empty span counts as an instant.
  hasTime(video, start, end) {
    if (!video.isDated) return !this.isTimed;
    const from = Math.max(video.position + start, this.since);
    const to = Math.min(video.position + Math.max(end, start + 1e-3), this.until);
    if (from >= to) return false;
    const sinceOpening = modulo(toWall(from) - this.opens, DAY);
    return sinceOpening < this.openFor || sinceOpening + toWall(to) - toWall(from) > DAY;
  }

  hasEvent({ video, start, end, confidence }) {
    return this.hasLane(video) && (confidence ?? 1) >= this.confidence && this.hasTime(video, start, end);
  }

  // What could make the chosen footage look quieter than it was.
  caveats() {
    if (this.since >= this.until) return ["From is not before Until."];
    const videos = report.videos.filter((video) => this.hasLane(video));
    const isUnread = (video) => lostSpans(video).some((span) => this.hasTime(video, ...span));
    const files = (test) => new Set(videos.filter(test).map((video) => video.uri)).size;
    const unread = files(isUnread);
    const unseen = files((video) => video.unseen.some(([start, end]) => this.hasTime(video, start, end)));
    const unscanned = this.find ? this.lanes.filter((lane) => lane.isUnscanned && this.hasLane(lane)) : [];
    const undated = this.isTimed ? files((video) => !video.isDated) : 0;
    return [
      !videos.some((video) => this.hasTime(video, 0, video.length)) && "No scanned recording matches.",
      this.isTimed && report.limits.length && `This report is limited: ${report.limits.join(", ")}.`,
      unread && `Events may be missing: ${counted(unread, "video")} here could not be read in full.`,
      unseen && `Events may be missing: the camera could not see for part of ${counted(unseen, "video")} here.`,
      unscanned.length && `Not scanned for ${this.find}: ${unscanned.map((lane) => lane.camera).join(", ")}.`,
      undated && `The time filter leaves out ${counted(undated, "video")} of unknown time.`,
    ].filter(Boolean);
  }
}

const lostSpans = (video) => (video.isDoubtful ? [[0, video.length]] : video.unread);
