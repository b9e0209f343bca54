// The API key: asked for when the service wants one, and kept in the browser's storage alone.

const NAME = "dynascope-key";
const dialog = document.querySelector("#key-dialog");
const input = document.querySelector("#key");
const forget = document.querySelector("#forget-key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

/** Resolves once there is a key to try, other than the one that was `refused`. */
export function askForKey(refused) {
  if (currentKey() !== refused) return Promise.resolve();
  asking ??= new Promise((resolve, reject) => {
    document.querySelector("#key-refused").hidden = refused === null;
    dialog.returnValue = input.value = "";
    dialog.onclose = () => {
      asking = null;
      if (dialog.returnValue) resolve();
      else reject(new Error("This service shows nothing without an API key."));
    };
    dialog.showModal();
  });
  return asking;
}

function forgetKey() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

dialog.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  forgetKey();
  const storage = document.querySelector("#key-remember").checked ? localStorage : sessionStorage;
  storage.setItem(NAME, input.value.trim());
  forget.hidden = false;
  dialog.close("given");
});

forget.hidden = currentKey() === null;
forget.addEventListener("click", () => {
  forgetKey();
  location.reload();
});
