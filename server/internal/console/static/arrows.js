// The arrow keys, for a page that has one list to go through.

/** Calls move with -1 for ↑ and 1 for ↓, wherever the focus is, unless that has a use for them itself. */
export function onArrows(signal, move) {
  addEventListener("keydown", (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;
    if (!by || isShortcut || event.target.closest("select, textarea, dialog, input:not([type=radio], [type=checkbox])")) return;
    event.preventDefault(); // or radio buttons would go round from the last to the first
    move(by);
  }, { signal });
}

export const clamp = (index, length) => Math.max(0, Math.min(index, length - 1));
