// What the page knows of a network: its revision, and how each of its variables is answered.

const YES = ["present", "yes", "y", "true", "t", "positive", "pos"];
const NO = ["absent", "no", "n", "false", "f", "negative", "neg", "none"];

export class Network {
  #variables;

  /** Takes the answer of GET /v1/networks/NAME/variables. With none, it is an empty network. */
  constructor({ revision = "", variables = [], error_rate: errorRate } = {}) {
    this.revision = revision;
    this.errorRate = errorRate ?? 0;
    this.#variables = new Map(variables.map((variable) => [variable.id, variable]));
  }

  /** A name that is no id counts as a yes/no finding, for the server to read or refuse. */
  variable(id) {
    return this.#variables.get(id) ?? { id, name: id, states: ["absent", "present"], bands: [] };
  }

  titleOf(id) {
    return title(this.variable(id));
  }

  /** Return the value that says a finding is present, or that it is absent. */
  valueFor(id, isPresent) {
    const variable = this.variable(id);
    if (isPresent) {
      return yesState(variable) ?? "present";
    }
    return noState(variable) ?? "absent";
  }
}

/** Return a variable's name, or its question if the name is only an id. */
export function title(variable) {
  if (variable.name === variable.id && variable.question) {
    return variable.question;
  }
  return variable.name;
}

/** Return the state that means yes, if the variable has two. */
export function yesState(variable) {
  if (variable.states.length !== 2) {
    return undefined;
  }
  return variable.states.find((state) => YES.includes(state.toLowerCase()));
}

/** Return the state that means no. A letter counts only beside a yes, since F may be female. */
export function noState(variable) {
  const hasYes = yesState(variable) !== undefined;
  const candidates = variable.states.filter((state) => hasYes || state.length > 1);
  return candidates.find((state) => NO.includes(state.toLowerCase()));
}

/** Is it a measurement, or are its states ranges of one, such as "0-10" and ">10"? */
export function takesNumber({ states, bands }) {
  if (states.length === 0 || bands.length > 0) {
    return true;
  }
  const allHaveDigits = states.every((state) => /\d/.test(state));
  const areAllNumbers = states.every((state) => !Number.isNaN(Number(state)));
  return allHaveDigits && !areAllNumbers;
}
