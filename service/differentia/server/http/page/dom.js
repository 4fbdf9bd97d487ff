// Making elements, and showing probabilities.

/**
 * Make an element. Children are nodes, text or lists of them, and false ones are left out.
 * They are never markup, so a network's names stay text.
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    const isAttribute = name.includes("-") || name === "role";
    if (isAttribute) {
      node.setAttribute(name, value);
    } else {
      node[name] = value;
    }
  }
  fill(node, ...children);
  return node;
}

/** Replace a node's children, which are taken as `element` takes them. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
}

export function byId(id) {
  return document.getElementById(id);
}

/** Return the row of a list that stands for a finding or a disease. */
export function rowOf(list, id) {
  const rows = [...list.querySelectorAll("li[data-id]")];
  return rows.find((row) => row.dataset.id === id);
}

export function button(label, onclick, className = "") {
  return element("button", { className, onclick }, label);
}

export function hint(text) {
  return element("p", { className: "hint" }, text);
}

export function small(text) {
  return element("small", {}, text);
}

export function bar(share, className = "") {
  const filled = element("span");
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", { className: `bar ${className}`, "aria-hidden": "true" }, filled);
}

/** Round a probability, but never so that a possibility looks certain, or ruled out. */
export function percent(probability) {
  if (probability > 0 && probability < 0.001) {
    return "<0.1%";
  }
  if (probability < 1 && probability > 0.999) {
    return ">99.9%";
  }
  return `${(100 * probability).toFixed(1)}%`;
}

/** A card is busy, and dimmed, while it waits for a new answer. */
export function setBusy(card, busy) {
  card.setAttribute("aria-busy", busy);
}

export function isBusy(card) {
  return card.getAttribute("aria-busy") === "true";
}
