// The case's findings, each of which can be changed or removed. Sex, age and onset always have a row.

import { button, byId, element, fill, rowOf } from "./dom.js";
import { numberInput, stateMenu, valueText, withUnit } from "./inputs.js";
import { stateMeant, takesNumber, title } from "./network.js";

const NO_OPTION = -1; // the `selectedIndex` of a blank menu

export class FindingsCard {
  #rows = new Map(); // by id, each as { node, value, network }
  #listener;

  /** The listener has `onEdit(id, value)`, where undefined takes it away, and `onRemove(id)`. */
  constructor(listener) {
    this.#listener = listener;
  }

  /** Draw the rows. `blamed` has the ids of those that an error names. */
  draw(findings, network, reading, blamed) {
    const values = new Map(findings);
    const listed = [...values.keys()].filter((id) => !network.background.includes(id));
    const rows = new Map();
    for (const id of [...network.background, ...listed]) {
      const row = this.#row(network, id, values.get(id));
      const problem = reading.problemOf(id);
      row.node.className = reading.statusOf(id) ?? "unknown";
      row.node.classList.toggle("blamed", Boolean(problem) || blamed.includes(id));
      row.node.lastChild.textContent = problem ? `Left out. ${problem}` : "";
      rows.set(id, row);
    }
    const hasGrown = rows.size > this.#rows.size;
    this.#rows = rows;

    const nodesOf = (ids) => ids.map((id) => rows.get(id).node);
    const list = byId("findings");
    arrange(byId("background"), nodesOf(network.background));
    arrange(list, nodesOf(listed));
    byId("no-findings").hidden = listed.length > 0;
    if (hasGrown) {
      list.scrollTop = list.scrollHeight;
    }
  }

  focus(id) {
    rowOf(byId("findings-card"), id).querySelector("input, select").focus();
  }

  /** A row that already shows its value is kept, so that it keeps the focus. */
  #row(network, id, value) {
    const known = this.#rows.get(id);
    if (known?.network === network && known.value === value) {
      return known;
    }
    const variable = network.variable(id);
    const isBackground = network.background.includes(id);
    const row = { node: element("li", { "data-id": id }), value, network };
    const controls = valueControls(variable, value ?? null, (edited) => {
      row.value = isBackground && edited === null ? undefined : edited;
      this.#listener.onEdit(id, row.value);
    });
    const remove = button("×", () => this.#listener.onRemove(id), "quiet remove");
    remove.setAttribute("aria-label", `Remove ${title(variable)}`);
    fill(
      row.node,
      element("span", { className: "name" }, title(variable)),
      controls,
      !isBackground && remove,
      element("small", { className: "problem" }),
    );
    return row;
  }
}

/** Give a list these children, without moving those that it has, which would lose the focus. */
function arrange(list, nodes) {
  for (const child of [...list.children]) {
    if (!nodes.includes(child)) {
      child.remove();
    }
  }
  nodes.forEach((node, index) => {
    if (list.children[index] !== node) {
      list.insertBefore(node, list.children[index] ?? null);
    }
  });
}

/** Make a field for a number, a menu of states, or both. Using one clears the other. */
function valueControls(variable, given, onChange) {
  const value = stateMeant(variable, given);
  const isNumber = takesNumber(variable) && value !== null && !variable.states.includes(value);
  const input = numberInput(variable, isNumber ? valueText(variable, value) : "");
  const menu = stateMenu(variable, {
    chosen: isNumber ? null : value,
    nullLabel: "Not known",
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
