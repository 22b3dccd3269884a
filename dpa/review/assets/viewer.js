// The dialog for the event that the address names.

const SIGHTS = { clip: "Clip", before: "Before", picture: "Picture", crop: "Close-up" };

// From the list or the timeline, so that Back closes it.
const openEvent = (event) => address.change({ event: event.id }, "viewer");
const closeEvent = () => address.undo({ event: "" }, "viewer");

class Viewer {
  constructor() {
    this.dialog = byId("viewer");
    byId("previous-event").onclick = () => this.step(-1);
    byId("next-event").onclick = () => this.step(1);
    byId("close").onclick = this.dialog.oncancel = closeEvent;
    // A browser need not tell of Escape until after the dialog has closed.
    this.dialog.onclose = () => this.event && !this.dialog.open && closeEvent();
    addEventListener("keydown", ({ key, target, altKey, ctrlKey, metaKey }) => {
      if (!this.dialog.open || altKey || ctrlKey || metaKey) return;
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step && target.tagName !== "VIDEO") this.step(step);
      if (key === "x") marks.toggle(this.event);
    });
  }

  step(by) {
    const next = list.events[list.events.indexOf(this.event) + by];
    if (next) address.change({ event: next.id });
  }

  show(id) {
    const [last, event] = [this.event, id && list.events.find((event) => event.id === id)];
    this.event = event;
    if (event && event !== last) this.fill(event);
    if (event && !last) this.dialog.showModal();
    if (last && !event) {
      this.dialog.close();
      byId("stage").replaceChildren();
      list.focus(last);
    }
  }

  fill(event) {
    const place = list.events.indexOf(event);
    byId("viewer-title").textContent = `${event.video.camera} · ${momentText(event.video, event.start)}`;
    byId("previous-event").disabled = place === 0;
    byId("next-event").disabled = place === list.events.length - 1;
    const kinds = Object.keys(SIGHTS).filter((kind) => event[kind]);
    const sights = kinds.map((kind) =>
      element(
        "button",
        { name: kind, onclick: () => this.stage(kind) },
        kind === "clip" ? element("span", {}, "▶") : eventImage(event, kind),
        kind === "picture" && event.before ? "After" : SIGHTS[kind],
      ),
    );
    const aside = [
      element("div", { id: "sights" }, ...sights),
      event.clip && element("button", { id: "jump", onclick: () => this.jump() }, "Go to the picture in the clip"),
      this.facts(event),
      event.note && element("p", { className: "note" }, sentence(event.note)),
      marks.box(event),
    ];
    byId("aside").replaceChildren(...aside.filter(Boolean));
    this.stage(event.clip ? "clip" : "picture");
  }

  stage(kind) {
    const player = kind === "clip" && element("video", { controls: true, autoplay: true, muted: true });
    if (player) {
      player.onerror = () => player.replaceWith(missing("the clip is not beside this page, or cannot be played"));
      player.src = mediaPath(this.event, kind);
    }
    byId("stage").replaceChildren(player || eventImage(this.event, kind));
    for (const button of byId("sights").children) button.ariaPressed = button.name === kind;
    return player;
  }

  jump() {
    const { best, clip } = this.event;
    Object.assign(this.stage("clip"), { autoplay: false, currentTime: best - clip[0] + 0.01 });
  }

  facts(event) {
    const { id, number, video, start, end, confidence, incident, clip } = event;
    const range = (from, to) => `${offsetText(from)} to ${offsetText(to)}`;
    const facts = {
      Event: `${number}, ${video.find}`,
      Id: id,
      Ends: video.isDated && clockText(video.position + end),
      Lasts: durationText(end - start) + (incident ? `, of ${durationText(incident)} across files` : ""),
      Confidence: percent(confidence),
      File: video.folder + video.name,
      "In the file": range(start, end),
      Clip: clip && element("a", { href: mediaPath(event, "clip"), target: "_blank" }, range(...clip)),
    };
    const rows = Object.entries(facts).filter(([, value]) => value);
    return element("dl", {}, ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  }
}
