// The link's code is in its fragment, which a browser never sends. Post it instead.
const form = document.getElementById("open-link");
function openLink() {
  const code = location.hash.slice(1);
  // A short one is an anchor, such as that of the link that skips to the content.
  if (code.length < 20) return;
  history.replaceState(null, "", location.pathname);
  if (!form) return;
  form.elements.link.value = code;
  form.submit();
}
addEventListener("hashchange", openLink);
openLink();
