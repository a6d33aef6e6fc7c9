<template>
  <span></span>
</template>

<script>
module.exports = {
  // The token is stored only between two pages, so that a duplicated tab gets a run of its own.
  mounted() {
    const key = "dualdrift " + location.pathname;
    let stored = null;
    try {
      stored = sessionStorage.getItem(key);
      sessionStorage.removeItem(key);
      addEventListener("pagehide", () => sessionStorage.setItem(key, token));
    } catch (error) {
      // The browser stores nothing for this page, so it must ask before a reload loses the run.
      addEventListener("beforeunload", (event) => event.preventDefault());
    }
    const token = stored || crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.identify({token, returning: stored !== null});
  },
};
</script>
