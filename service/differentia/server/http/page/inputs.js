// The controls for a finding's value, which the list of findings and the question share.

import { element } from "./dom.js";
import { title } from "./network.js";

/** A value from a file can be a list of states, or a range or a likelihood, which is shown as its JSON. */
export function valueText(value) {
  if (Array.isArray(value)) {
    return value.join(" or ");
  }
  return typeof value === "object" ? JSON.stringify(value) : String(value);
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
    const label = value === null ? nullLabel : valueText(value);
    return element("option", { selected: value === chosen }, label);
  });
  const menu = element("select", { "aria-label": title(variable) }, options);
  menu.onchange = () => onChoose(values[menu.selectedIndex]);
  return menu;
}
