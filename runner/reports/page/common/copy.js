// Buttons that copy text.

import { h } from "./dom.js";

const CONFIRMATION_MS = 1500;

/** `getText` may be asynchronous. */
export function copyButton(label, getText) {
  async function onclick() {
    const hasCopied = await copyText(await getText());
    button.textContent = hasCopied ? "Copied" : "The browser refused";
    setTimeout(() => {
      button.textContent = label;
    }, CONFIRMATION_MS);
  }
  const button = h("button.copy", { type: "button", "aria-live": "polite", onclick }, label);
  return button;
}

/** A command to paste into a shell. */
export function commandLine(label, command) {
  const button = copyButton("Copy", () => command);
  button.setAttribute("aria-description", `the command to ${label.toLowerCase()}`);
  return h("div.command", h("span.faint", label), h("code", command), button);
}

async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A CI server that serves its artifacts over plain HTTP has no `navigator.clipboard`.
    const write = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write, { once: true });
    const hasCopied = document.execCommand("copy");
    document.removeEventListener("copy", write);
    return hasCopied;
  }
}
