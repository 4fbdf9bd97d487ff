// Telling the user what went wrong, and asking for a token if that is the way out.

import { button, byId, element, fill } from "./dom.js";

export function showAlert(text, retry) {
  fill(byId("alert"), element("span", {}, text), retry && button("Try again", retry));
}

export function clearAlert() {
  fill(byId("alert"));
}

/** Show an ApiError. `retry` repeats what failed. */
export function showFailure(api, error, retry) {
  const tryAgain = () => {
    clearAlert();
    retry();
  };
  const wouldFailAgain = error.status === 400;
  showAlert(error.message, wouldFailAgain ? null : tryAgain);
  if (error.status === 401) {
    askForToken(api, tryAgain);
  }
}

function askForToken(api, retry) {
  const dialog = byId("token-dialog");
  const input = byId("token");
  byId("token-note").textContent = api.hasToken
    ? "That token was refused."
    : "It is kept only until this tab is closed.";

  dialog.returnValue = ""; // and so it stays, if the dialog is dismissed
  dialog.onclose = () => {
    if (dialog.returnValue) {
      api.useToken(input.value);
      input.value = "";
      retry();
    }
  };
  if (!dialog.open) {
    dialog.showModal();
  }
}
