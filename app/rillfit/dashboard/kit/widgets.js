// The parts that pages are made of.

import { caller } from "./api.js";
import { breakable, fill, h } from "./dom.js";
import { explained } from "./refusals.js";

const NOTICE_MS = 6000;
let noticeTimer;

export function notify(text, tone = "") {
  const notice = document.getElementById("notice");
  notice.className = tone;
  fill(notice, text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), NOTICE_MS);
}

export const complain = (error) => notify(explained(error), "bad");

// Runs one action at a time. Disabling the element instead would drop the keyboard's focus.
async function whileBusy(element, action, onError) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    onError(error);
  } finally {
    element.ariaBusy = null;
  }
}

export function button(label, action, style = "plain") {
  const onclick = () => whileBusy(element, action, complain);
  const element = h(`button.${style}`, { type: "button", onclick }, label);
  return element;
}

export const submitButton = (label, style = "primary") => h(`button.${style}`, label);

export function forWriters(control) {
  if (!caller.mayWrite)
    Object.assign(control, { disabled: true, title: "The read-only key cannot do this." });
  return control;
}

// A refusal is shown above the buttons.
export function form(submit, content, buttons) {
  const complaint = h("p.callout.bad", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    fill(complaint);
    whileBusy(element, submit, (error) => {
      fill(complaint, explained(error));
      complaint.scrollIntoView({ block: "nearest" });
    });
  };
  const oninput = () => fill(complaint);
  const element = h(
    "form.stack",
    { onsubmit, oninput },
    content,
    complaint,
    h("div.buttons", buttons),
  );
  return element;
}

export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title }, h("h2", title), content);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

// A dialog that closes when `submit` succeeds.
export function formDialog(title, content, confirm, submit) {
  const close = () => element.close();
  const element = dialog(
    title,
    form(() => submit().then(close), content, [button("Cancel", close), confirm]),
  );
  return element;
}

export const field = (label, control) => h("label.field", h("span", breakable(label)), control);

export const checkbox = (input, label, hint) =>
  h("label.check", input, h("span", label, hint && h("small", hint)));

export const tick = (checked) => h("input", { type: "checkbox", checked });

export const option = (value, label = value) => h("option", { value }, label);

// `choices` has a label for each value.
export function picker(label, choices, value, use) {
  const options = Object.entries(choices).map((choice) => option(...choice));
  const element = h("select", { "aria-label": label, onchange: () => use(element.value) }, options);
  return Object.assign(element, { value });
}

let chooser; // held, so that it is not collected while the user chooses

export function chooseFile(accept, use) {
  chooser = h("input", { type: "file", accept, onchange: (event) => use(event.target.files[0]) });
  chooser.click();
}

export function card(title, hint, content, control) {
  const heading = h(
    "header",
    h("div", h("h2", title), hint instanceof Node ? hint : h("p.hint", hint)),
    control,
  );
  return h("section.card", { "aria-label": title }, heading, content);
}
