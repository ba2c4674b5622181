// The trainers' token, and the dialog that asks for it. It lasts as long as the tab.

import { form, h } from "./dom.js";
import { field, notice } from "./widgets.js";

const key = `gymd token for ${location.pathname}`; // one host may have several servers
let asking = null;

export const token = () => sessionStorage.getItem(key);

/** Resolves once the user has given a token. refusal says why the last one won't do. */
export function askForToken(refusal) {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", title: "printable ASCII, with no spaces", autocomplete: "off" });
    const dialog = h("dialog", { "aria-labelledby": "token-title", onclose: () => dialog.showModal() },
      form({ class: "stack" }, submit,
        h("h1", { id: "token-title" }, "This server needs a token"),
        h("p", { class: "muted" }, "Enter the one that trainers use. It is kept until you close this tab."),
        field("Token", input),
        refusal && notice(`Refused: ${refusal}.`),
        h("button", { class: "primary" }, "Continue")));
    document.body.append(dialog);
    dialog.showModal();

    function submit() {
      sessionStorage.setItem(key, input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    }
  });
  return asking;
}
