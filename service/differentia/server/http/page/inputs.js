// The controls for a finding's value, which the list of findings and the question share.

import { element } from "./dom.js";
import { labelOf, title } from "./network.js";

const DOUBLE_CLICK_MS = 500;
const DIGITS_SHOWN = 7;

/** A value from a file can be a list of states, or a range or a likelihood, which is shown as its JSON. */
export function valueText(variable, value) {
  if (Array.isArray(value)) {
    return value.map((state) => labelOf(variable, state)).join(" or ");
  }
  if (typeof value === "boolean") {
    return value ? "Yes" : "No";
  }
  if (typeof value === "number") {
    return String(Number(value.toPrecision(DIGITS_SHOWN)));
  }
  return typeof value === "object" ? JSON.stringify(value) : String(labelOf(variable, value));
}

export function numberInput(variable, text = "") {
  return element("input", {
    value: text,
    className: "number",
    placeholder: "Number",
    "aria-label": `Value of ${title(variable)}`,
  });
}

export function withUnit(input, variable) {
  return element("span", { className: "measure" }, input, variable.unit);
}

/** Make a menu of a variable's states. Its first option is for null, and reads `nullLabel`. */
export function stateMenu(variable, { chosen, nullLabel, onChoose }) {
  const values = [null, ...variable.states];
  if (!values.includes(chosen)) {
    values.push(chosen);
  }
  const options = values.map((value) => {
    const label = value === null ? nullLabel : valueText(variable, value);
    return element("option", { value: value ?? "unknown", selected: value === chosen }, label);
  });
  const menu = element("select", { "aria-label": title(variable) }, options);
  menu.onchange = () => onChoose(values[menu.selectedIndex]);
  return menu;
}

/**
 * Ignore clicks for a moment after one on something that matches `selector`. That changes what is
 * under the pointer, so the second half of a double click would hit something unseen.
 */
export function ignoreDoubleClicks(area, selector) {
  const onClick = (event) => {
    const isByKeyboard = event.detail === 0;
    if (isByKeyboard) {
      return;
    }
    if (area.hasAttribute("aria-disabled")) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.target.closest(selector)) {
      area.setAttribute("aria-disabled", "true");
      setTimeout(() => area.removeAttribute("aria-disabled"), DOUBLE_CLICK_MS);
    }
  };
  area.addEventListener("click", onClick, { capture: true });
}
