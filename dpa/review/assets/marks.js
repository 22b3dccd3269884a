// The events that a reviewer marks as false, and the command that dismisses them.
// They are work, not a view, so they stay out of the address, where Back would undo them.

class Marks {
  constructor() {
    this.ids = new Set(this.storage?.getItem(report.media)?.split(" ").filter(Boolean));
    byId("copy").onclick = async () => {
      byId("command").select();
      await navigator.clipboard?.writeText(byId("command").value).catch(() => document.execCommand("copy"));
      byId("copy").textContent = "Copied";
    };
    byId("unmark").onclick = () => {
      this.ids.clear();
      this.show();
    };
    this.show();
  }

  get storage() {
    try {
      return localStorage;
    } catch {
      return null; // the browser's settings forbid it
    }
  }

  box(event) {
    const properties = { type: "checkbox", value: event.id, checked: this.ids.has(event.id) };
    const input = element("input", { ...properties, onchange: () => this.toggle(event) });
    return element("label", { className: "mark" }, input, "False event");
  }

  toggle({ id }) {
    if (!this.ids.delete(id)) this.ids.add(id);
    this.show();
  }

  show() {
    const ids = [...this.ids].join(" ");
    this.storage?.setItem(report.media, ids);
    for (const input of document.querySelectorAll(".mark input")) input.checked = this.ids.has(input.value);
    byId("marks").hidden = !ids;
    byId("marked").textContent = `${counted(this.ids.size, "event")} marked as false`;
    byId("command").value = `${report.dismiss} ${ids}`;
    byId("copy").textContent = "Copy the command";
  }
}
