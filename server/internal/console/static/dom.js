// Builds elements. A child that is not a node becomes text, so nothing is ever read as markup.

export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces an element's children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/**
 * Returns a form that calls submit, and never navigates. It is marked as busy until submit's promise is settled.
 * It ignores any submit until then, and also a double click's second half and a held Enter.
 */
export function form(attributes, submit, ...children) {
  const onclick = (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault();
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.target.tagName !== "TEXTAREA" && event.preventDefault();
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = true;
    try {
      await submit();
    } finally {
      element.ariaBusy = false;
    }
  };
  const element = h("form", { ...attributes, onclick, onkeydown, onsubmit }, children);
  return element;
}

export const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
