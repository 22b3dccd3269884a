// The pages of event cards, the viewer for one event, and the CSV export.

const PAGE_SIZE = 60;
const ORDERS = {
  oldest: (a, b) => a.number - b.number,
  newest: (a, b) => b.video.isDated - a.video.isDated || b.number - a.number,
  longest: (a, b) => b.end - b.start - (a.end - a.start),
  surest: (a, b) => b.confidence - a.confidence,
};

const eventSummary = ({ video, start, end, confidence }) =>
  `${video.find} · ${durationText(end - start)} · ${percent(confidence)}`;

function eventPicture(event) {
  const missing = (text) => element("span", { className: "picture missing" }, sentence(text));
  if (!event.picture) return missing(event.note);
  const image = element("img", { className: "picture", loading: "lazy", alt: `Event ${event.number}` });
  image.addEventListener("error", () => image.replaceWith(missing("the picture is not beside this page")));
  return Object.assign(image, { src: event.picture });
}

const eventCrop = ({ crop }) =>
  crop && element("img", { className: "crop", loading: "lazy", alt: "Close crop", src: crop });

class EventList {
  constructor() {
    this.events = [];
    byId("previous-page").addEventListener("click", () => this.turnTo(this.page - 1));
    byId("next-page").addEventListener("click", () => this.turnTo(this.page + 1));
    byId("page").addEventListener("change", ({ target }) => this.turnTo(Math.round(target.value) || 1));
    byId("order").addEventListener("change", () => this.show(this.events));
    byId("export").addEventListener("click", () => this.export());
    this.viewer = new Viewer();
  }

  show(events) {
    this.events = [...events].sort(ORDERS[byId("order").value]);
    const all = counted(report.events.length, "event");
    byId("count").textContent = events.length < report.events.length ? `${events.length.toLocaleString("en")} of ${all}` : all;
    this.showPage(1);
  }

  turnTo(page) {
    this.showPage(page);
    byId("events").scrollIntoView();
  }

  showPage(page) {
    const pages = Math.max(1, Math.ceil(this.events.length / PAGE_SIZE));
    this.page = Math.min(Math.max(page, 1), pages);
    const events = this.events.slice((this.page - 1) * PAGE_SIZE, this.page * PAGE_SIZE);
    byId("cards").replaceChildren(...events.map((event) => this.card(event)));
    Object.assign(byId("page"), { value: this.page, max: pages });
    byId("pages").textContent = pages;
    byId("pager").hidden = pages === 1;
    byId("previous-page").disabled = this.page === 1;
    byId("next-page").disabled = this.page === pages;
  }

  card(event) {
    const span = (className, ...children) => element("span", { className }, ...children);
    const lines = span(
      "grow",
      element("strong", {}, momentText(event.video, event.start)),
      span("camera", event.video.camera, event.incident && span("muted", " · spans files")),
      span("muted", eventSummary(event)),
    );
    return element(
      "button",
      { className: "card", onclick: () => this.open(event) },
      span("pictures", eventPicture(event), event.clip && span("play", "▶ Clip")),
      span("caption", lines, eventCrop(event)),
    );
  }

  open(event) {
    this.viewer.open(this.events, this.events.indexOf(event));
  }

  export() {
    // Without the byte-order mark, Excel misreads names that are not ASCII.
    const lines = ["\ufeff", report.csvHeader, ...this.events.map((event) => event.csv)];
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    element("a", { href, download: "events.csv" }).click();
  }
}

class Viewer {
  constructor() {
    this.dialog = byId("viewer");
    byId("previous-event").addEventListener("click", () => this.step(-1));
    byId("next-event").addEventListener("click", () => this.step(1));
    byId("close").addEventListener("click", () => this.dialog.close());
    this.dialog.addEventListener("close", () => this.dialog.open || byId("stage").replaceChildren());
    addEventListener("keydown", ({ key, target }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step && this.dialog.open && target.tagName !== "VIDEO") this.step(step);
    });
  }

  step(by) {
    if (this.events[this.place + by]) this.open(this.events, this.place + by);
  }

  open(events, place) {
    Object.assign(this, { events, place });
    const event = events[place];
    const { video, clip } = event;
    byId("viewer-title").textContent = `${video.camera} · ${momentText(video, event.start)}`;
    byId("previous-event").disabled = place === 0;
    byId("next-event").disabled = place === events.length - 1;
    const player = clip && element("video", { src: clip.path, controls: true, autoplay: true, muted: true });
    byId("stage").replaceChildren(player ?? eventPicture(event));
    const aside = [
      clip && event.picture && eventPicture(event),
      eventCrop(event),
      this.facts(event),
      event.note && element("p", { className: "note" }, sentence(event.note)),
    ];
    byId("aside").replaceChildren(...aside.filter(Boolean));
    if (!this.dialog.open) this.dialog.showModal();
  }

  facts({ number, video, start, end, confidence, incident, clip }) {
    const range = (from, to) => `${offsetText(from)} to ${offsetText(to)}`;
    const facts = {
      Event: `${number}, ${video.find}`,
      Ends: video.isDated && clockText(video.position + end),
      Lasts: durationText(end - start) + (incident ? `, of ${durationText(incident)} across files` : ""),
      Confidence: percent(confidence),
      File: video.uri,
      "In the file": range(start, end),
      Clip: clip && element("a", { href: clip.path, target: "_blank" }, range(clip.start, clip.end)),
    };
    const rows = Object.entries(facts).filter(([, value]) => value);
    return element("dl", {}, ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  }
}
