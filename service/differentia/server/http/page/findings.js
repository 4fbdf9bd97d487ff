// The list of the case's findings, in which each can be changed or removed.

import { button, byId, element, fill, rowOf } from "./dom.js";
import { numberInput, stateMenu, valueText, withUnit } from "./inputs.js";
import { noState, takesNumber, title } from "./network.js";

const HOW_TO_START = "Start with the main complaint. Type “no” before a finding that is absent.";
const NO_OPTION = -1; // the `selectedIndex` of a blank menu

/** The listener has `onEdit(id, value)` and `onRemove(id)`. */
export function drawFindings(findings, network, listener) {
  const rows = [];
  for (const [id, value] of findings) {
    rows.push(findingRow(network.variable(id), value, listener));
  }
  if (rows.length === 0) {
    rows.push(element("li", { className: "hint" }, HOW_TO_START));
  }
  const list = byId("findings");
  fill(list, rows);
  list.scrollTop = list.scrollHeight;
}

export function focusFinding(id) {
  rowOf(byId("findings"), id).querySelector("input, select").focus();
}

/** A row keeps itself up to date as it is edited, since drawing it again would lose the focus. */
function findingRow(variable, value, { onEdit, onRemove }) {
  const row = element("li", { className: statusOf(variable, value), "data-id": variable.id });
  const controls = valueControls(variable, value, (edited) => {
    row.className = statusOf(variable, edited);
    onEdit(variable.id, edited);
  });
  const remove = button("×", () => onRemove(variable.id), "quiet remove");
  remove.setAttribute("aria-label", `Remove ${title(variable)}`);
  fill(row, element("span", { className: "name" }, title(variable)), controls, remove);
  return row;
}

function statusOf(variable, value) {
  if (value === null) {
    return "unknown";
  }
  return value === noState(variable) ? "absent" : "present";
}

/** Make a field for a number, a menu of states, or both. Using one clears the other. */
function valueControls(variable, value, onChange) {
  const isNumber = takesNumber(variable) && value !== null && !variable.states.includes(value);
  const input = numberInput(variable, isNumber ? valueText(value) : "");
  const menu = stateMenu(variable, {
    chosen: isNumber ? null : value,
    nullLabel: "unknown",
    onChoose: (state) => {
      input.value = "";
      onChange(state);
    },
  });
  if (isNumber) {
    menu.selectedIndex = NO_OPTION;
  }
  // Each keystroke counts, so what is shown is always what was asked.
  input.oninput = () => {
    const typed = input.value.trim();
    menu.selectedIndex = typed ? NO_OPTION : 0;
    onChange(typed || null);
  };
  return [takesNumber(variable) && withUnit(input, variable), variable.states.length > 0 && menu];
}
