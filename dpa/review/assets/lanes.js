// Painting one camera's lane. Each state has its own pattern or shape as well as its own colour.

const BAND = { top: 4, height: 28 };
const LOOKS = { top: 34, height: 8 };

function stripes(background, ink, lineWidth, paths) {
  const tile = element("canvas", { width: 8, height: 8 });
  const pen = Object.assign(tile.getContext("2d"), { fillStyle: background, strokeStyle: ink, lineWidth });
  pen.fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D(paths));
  return pen.createPattern(tile, "repeat");
}

const RISING = "M-4 4L4-4M-4 12L12-4M4 12L12 4";
const PAINTS = {
  event: { label: "Event", fill: "#17479e" },
  hidden: { label: "Event, filtered out", fill: stripes("#fff", "#6f8fc9", 2, "M0 1H8M0 5H8") },
  read: { label: "Recorded and read", fill: "#cfdbe8" },
  look: { label: "Detector looked", fill: "#17212e" },
  unread: { label: "Could not be read", fill: stripes("#ffb98a", "#a3300a", 3, RISING) },
  doubtful: {
    label: "Unread, extent unknown",
    fill: stripes("#ffe3cf", "#a3300a", 1, `${RISING}M-4-4L12 12`),
  },
  unseen: { label: "Camera blind, frozen or moved", fill: stripes("#d9c2f0", "#4b1d7a", 3, "M-4-4L12 12M4-4L12 4M-4 4L4 12") },
  gap: { label: "No recording scanned", fill: stripes("#fff", "#9aa5b4", 1, "M2 2.5H3M6 6.5H7") },
  leftOut: { label: "Outside the report's times", fill: stripes("#7d8794", "#616b78", 2, "M1 0V8M5 0V8") },
};

// Sizes a canvas for the screen's density and clears it.
function penFor(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function legendEntry(name) {
  const swatch = element("canvas");
  const pen = penFor(swatch, 24, 14);
  pen.fillStyle = PAINTS[name].fill;
  if (name === "look") {
    for (const x of [2, 8, 11, 20]) pen.fillRect(x, 3, 2, 8);
  } else {
    pen.fillRect(0, 0, 24, 14);
    pen.strokeStyle = "#17212e44";
    pen.strokeRect(0.5, 0.5, 23, 13);
  }
  return element("span", {}, swatch, PAINTS[name].label);
}

function paintLane(lane, [from, to], width, leftOut) {
  const pen = penFor(lane.canvas, width, 46);
  const x = (time) => ((time - from) / (to - from)) * width;

  // However far the view is zoomed out, a span keeps at least `least` pixels.
  function fill(name, start, end, least, inset = 0) {
    if (end < from || start > to) return;
    const size = Math.max(Math.round(Math.min(x(end), width)) - Math.round(Math.max(x(start), 0)), least);
    const left = Math.min(Math.round(Math.max(x(start), 0)), width - size);
    pen.fillStyle = PAINTS[name].fill;
    pen.fillRect(left, BAND.top + inset, size, BAND.height - 2 * inset);
  }

  const videos = lane.videos.filter(({ position, length }) => position <= to && position + length >= from);
  fill("gap", from, to, 0);
  for (const { position, length } of videos) fill("read", position, position + length, 1);
  for (const gap of lane.gaps) fill("gap", ...gap, 1);
  for (const span of leftOut) fill("leftOut", ...span, 0);
  for (const video of videos) {
    for (const [start, end] of video.unseen) fill("unseen", video.position + start, video.position + end, 4, -2);
    for (const [start, end] of lostSpans(video)) {
      fill(video.isDoubtful ? "doubtful" : "unread", video.position + start, video.position + end, 4, -2);
    }
  }
  pen.strokeStyle = "#b9c2cf";
  pen.strokeRect(0.5, BAND.top - 0.5, width - 1, BAND.height + 1);
  for (const name of ["hidden", "event"]) {
    for (const event of lane.events) {
      if (event.isShown !== (name === "event")) continue;
      fill(name, event.video.position + event.start, event.video.position + event.end, 2, 5);
    }
  }
  paintLooks(pen, videos, x, width);
}

// A column is taller where the detector saw more of its time.
function paintLooks(pen, videos, x, width) {
  const seen = new Float32Array(width);
  for (const { position, looks } of videos) {
    for (const [start, end, seconds] of looks) {
      const left = Math.floor(x(position + start));
      const right = left + x(Math.max(end, start + 0.01)) - x(start);
      const density = seconds / Math.max(end - start, 0.01);
      for (let column = Math.max(left, 0); column < Math.min(right, width); column++) {
        seen[column] += density * Math.min(right - column, 1);
      }
    }
  }
  pen.fillStyle = PAINTS.look.fill;
  seen.forEach((share, column) => {
    if (share) pen.fillRect(column, LOOKS.top, 1, 1 + Math.round((LOOKS.height - 1) * Math.min(share, 1)));
  });
}
