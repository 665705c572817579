import { post } from "./api.js";
import { find, onSubmit } from "./page.js";
import { setSignedIn } from "./state.js";

const password = find("#password", HTMLInputElement);
const toggle = find("#show-password", HTMLButtonElement);

toggle.addEventListener("click", () => {
  const reveal = password.type === "password";
  password.type = reveal ? "text" : "password";
  toggle.textContent = reveal ? "Hide" : "Show";
  toggle.ariaLabel = `${toggle.textContent} password`;
});

onSubmit("#login", async (fields) => {
  await post("login", fields);
  setSignedIn(true);
  location.assign(new URLSearchParams(location.search).get("next") === "checkout" ? "/checkout.html" : "/");
});
