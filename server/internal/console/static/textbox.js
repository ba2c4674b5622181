// Boxes for text and code.

import { h } from "./dom.js";

const indent = "    ";

/**
 * A box for several lines. Ctrl+Enter submits its form, and so does Enter unless it holds code.
 * In code, Tab indents. After Escape it moves the focus, as it does elsewhere.
 */
export function textBox(attributes, { isCode }) {
  let isEscaped = false;
  function onkeydown(event) {
    const hasModifier = event.ctrlKey || event.metaKey;
    if (event.isComposing) return;
    if (event.key === "Enter" && (hasModifier || !(isCode || event.shiftKey))) {
      event.preventDefault();
      if (!event.repeat) box.form.requestSubmit();
    } else if (event.key === "Tab" && isCode && !isEscaped && !hasModifier && !event.altKey) {
      event.preventDefault();
      shift(box, event.shiftKey);
    }
    if (event.key !== "Shift") isEscaped = event.key === "Escape";
  }
  const box = h("textarea", {
    class: isCode && "code", rows: isCode ? 6 : 1, spellcheck: "false", autocapitalize: "off", ...attributes, onkeydown, onblur: () => (isEscaped = false),
  });
  return box;
}

/** Indents at the caret. With a selection or isBack, it moves whole lines. */
function shift(box, isBack) {
  const { value, selectionStart: start, selectionEnd: end } = box;
  if (start === end && !isBack) return type(indent);
  const from = value.slice(0, start).lastIndexOf("\n") + 1;
  const to = `${value}\n`.indexOf("\n", Math.max(start, end - 1));
  const lines = value.slice(from, to);
  const moved = isBack ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, indent);
  if (moved === lines) return;
  box.setSelectionRange(from, to);
  type(moved);
  const caret = Math.max(from, start + moved.length - lines.length);
  box.setSelectionRange(...(start === end ? [caret, caret] : [from, from + moved.length]));
}

// Unlike setting the value, this can be undone.
const type = (text) => document.execCommand("insertText", false, text);
