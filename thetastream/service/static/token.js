// The token, if the server has one: from the address or from the user, kept for this tab.

import { byId } from "./dom.js";

const KEY = "thetastream-token";

export function takeTokenFromAddress() {
  const given = location.hash.match(/[#&]token=([^&]*)/);
  if (!given) return;
  // Not by URLSearchParams alone, which would read a token's "+" as a space.
  sessionStorage.setItem(KEY, new URLSearchParams(`t=${given[1].replaceAll("+", "%2B")}`).get("t"));
  const rest = new URLSearchParams(location.hash.slice(1));
  rest.delete("token");
  history.replaceState(null, "", `#${rest}`);
}

export function authorization() {
  const token = sessionStorage.getItem(KEY);
  return token ? { authorization: `Bearer ${token}` } : {};
}

let asking = null;

/** Resolves when the user has given one. Requests that fail together share one dialog. */
export function askForToken() {
  const [dialog, form] = [byId("token-dialog"), byId("token")];
  asking ??= new Promise((resolve) => {
    const wasRefused = sessionStorage.getItem(KEY);
    form.querySelector(".problem").textContent = wasRefused ? "That token was refused." : "";
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, form.elements.token.value.trim());
      form.reset();
      dialog.close();
    };
    dialog.onclose = () => {
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
