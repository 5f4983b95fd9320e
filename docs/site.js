// To the search, a word that starts with a dash is one to leave out. So "--record" becomes "record".
const query = document.querySelector("[data-md-component=search-query]");
query.addEventListener("input", () => {
  const words = query.value.replace(/(^|\s)--(?=\w)/g, "$1");
  if (words !== query.value) query.value = words;
}, { capture: true });
