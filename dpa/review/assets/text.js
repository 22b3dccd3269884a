// Elements and times. All times are seconds; "wall" ones are what the report's zone's clocks show.

const DAY = 86400;
const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so names are never read as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text[0].toUpperCase() + text.slice(1);
const percent = (share) => (share === null ? "unknown" : `${Math.floor(share * 100 + 1e-9)}%`);
const modulo = (value, size) => ((value % size) + size) % size;

const offsetFormat = (() => {
  const format = (timeZone) => new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  try {
    return format(report.zone);
  } catch {
    byId("zone").textContent = `UTC, as this browser does not know ${report.zone}`;
    return format("UTC");
  }
})();

const offsets = new Map();

function zoneOffset(time) {
  const quarterHour = Math.floor(time / 900);
  if (!offsets.has(quarterHour)) {
    const [, sign, hours, minutes] =
      offsetFormat.format(quarterHour * 900e3).match(/GMT([+−-])(\d+):(\d+)/) ?? [0, "+", 0, 0];
    offsets.set(quarterHour, (sign === "+" ? 1 : -1) * (hours * 3600 + minutes * 60));
  }
  return offsets.get(quarterHour);
}

const toWall = (time) => time + zoneOffset(time);

// In order: two for the hour that repeats in autumn, otherwise one.
function fromWall(wall) {
  const guesses = [...new Set([wall - zoneOffset(wall - DAY), wall - zoneOffset(wall + DAY)])];
  const exact = guesses.filter((time) => toWall(time) === wall);
  return exact.length ? exact : guesses.slice(0, 1);
}

const wallText = (time) => new Date(Math.floor(toWall(time)) * 1000).toISOString().slice(0, 19);

// A time that the clocks show twice also gets its offset.
function clockText(time) {
  const text = wallText(time).replace("T", " ");
  if (fromWall(toWall(Math.floor(time))).length === 1) return text;
  return `${text} ${offsetFormat.format(time * 1000).split(" ").at(-1).replace("GMT", "UTC")}`;
}

function offsetText(seconds) {
  const two = (value) => String(Math.floor(value)).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  return `${hours ? `${hours}:` : ""}${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
}

function durationText(seconds) {
  if (seconds < 120) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const mediaPath = ({ number }, kind) => report.mediaNames[kind].replace("#", String(number).padStart(6, "0"));

function momentText(video, offset) {
  if (video.isDated) return clockText(video.position + offset);
  return `${offsetText(offset)} in ${video.name}`;
}
